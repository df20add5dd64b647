// Reads the text of one process's source lines, with secrets masked. It gives a line's text only if
// the file is sure to be the one that ran.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "trace/records.h"

namespace vramtrace {

class SourceText {
 public:
  // If the file has changed since the program began at `loaded_us`, or since the code was compiled
  // at `built_us`, the result has no text and says why. Empty if there is no such file or line.
  std::optional<SourceLine> Find(const std::string& file, uint32_t line, int64_t loaded_us,
                                 int64_t built_us);

  // All of a file's lines, with no secret masked, so they must only be searched. Empty if it has
  // changed.
  std::span<const std::string> Lines(const std::string& file, int64_t loaded_us);

 private:
  absl::flat_hash_map<std::string, std::vector<std::string>> lines_;
};

}  // namespace vramtrace

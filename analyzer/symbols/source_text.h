#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "trace/records.h"

namespace vramtrace {

// The text of one process's source lines, where it is sure to be the text that ran.
class SourceText {
 public:
  // The program began at `loaded_us`, and the code was compiled by `built_us`. Nothing if there is
  // no such line to read.
  std::optional<SourceLine> Find(const std::string& file, uint32_t line, int64_t loaded_us,
                                 int64_t built_us);

 private:
  absl::flat_hash_map<std::string, std::vector<std::string>> lines_;
};

}  // namespace vramtrace

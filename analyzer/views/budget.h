// --fail-over: whether a run, or its growth over another, is within what CI allows.
#pragma once

#include <optional>
#include <string>

#include "views/analysis.h"

namespace vramtrace {

// A size as people type it, which may be 0.
std::optional<uint64_t> ParseBytes(std::string text);

struct Budget {
  // A size such as "100MiB" or, if `takes_share`, "5%".
  static Budget Parse(const std::string& text, bool takes_share);

  // Each returns why it is not met, or nothing. A run that is incomplete, empty or failed meets
  // none, and nor does one that is compared with itself.
  std::optional<std::string> Check(const Analysis& run) const;
  std::optional<std::string> Check(const Analysis& before, const Analysis& after) const;

  std::string text;
  uint64_t bytes = 0;
  std::optional<double> percent;
};

}  // namespace vramtrace

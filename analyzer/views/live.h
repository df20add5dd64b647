// Which blocks are alive at a moment?
#pragma once

#include <optional>
#include <string>

#include "views/snapshot.h"

namespace vramtrace {

struct LiveOptions {
  Moment moment;
  std::optional<GroupBy> by;
  bool all = false;
};

// Of every process, or of those that are no helpers. Throws if no device has such a moment.
std::vector<Snapshot> TakeSnapshots(const Analysis& analysis, const Moment& moment,
                                    bool with_helpers);

// Those of a contiguous tensor, if PyTorch passed none.
std::vector<int64_t> StridesOf(const Shape& shape);
bool IsContiguous(const Shape& shape);

std::string FormatLive(const Analysis& analysis, const LiveOptions& options);

}  // namespace vramtrace

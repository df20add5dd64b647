#pragma once

#include <cstdint>
#include <set>

#include "trace/records.h"

namespace vramtrace {

// A helper is a later process of its rank that uses no GPU, such as a data loader's worker. It gets
// no log, and views fold it away.
class HelperFinder {
 public:
  // Takes processes in the order of their starts.
  bool IsHelperUnlessItUsesGpu(const ProcessInfo& process) {
    return !ranks_.insert(process.rank).second;
  }

 private:
  std::set<int32_t> ranks_;
};

}  // namespace vramtrace

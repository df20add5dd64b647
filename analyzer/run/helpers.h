// Tells helper processes from main ones. A helper uses no GPU and starts after another process of
// its rank, as a data loader's worker does. It gets no log, and views fold it away.
#pragma once

#include <cstdint>
#include <set>

#include "trace/records.h"

namespace vramtrace {

class HelperFinder {
 public:
  // Call this once for each process, in the order in which they started.
  bool IsHelperUnlessItUsesGpu(const ProcessInfo& process) {
    return !ranks_.insert(process.rank).second;
  }

 private:
  std::set<int32_t> ranks_;
};

}  // namespace vramtrace

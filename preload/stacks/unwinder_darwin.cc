// Apple's calling conventions require frame records, so no tables are needed.

#include "loader/dyld_module.h"
#include "stacks/frame_records.h"
#include "stacks/unwinder.h"

namespace vramtrace::shim {

bool LoadUnwinder() {
  WatchModules();
  return true;
}

void Unwind(const void* anchor, Unwound& result) {
  result.Clear();
  if (!FollowFrameRecords(reinterpret_cast<uintptr_t>(anchor), result)) result.word_count = 0;
}

}  // namespace vramtrace::shim

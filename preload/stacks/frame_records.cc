#include "stacks/frame_records.h"

#include "base/readable.h"

namespace vramtrace::shim {

bool FollowFrameRecords(uintptr_t record, Unwound& result) {
  constexpr uintptr_t kWord = sizeof(uintptr_t);
  constexpr uintptr_t kSwiftAsyncTag = uintptr_t{1} << 60;
  while (result.depth < kMaxNativeFrames) {
    if (record % kWord != 0 || !IsReadable(record) || !IsReadable(record + kWord)) return false;
    result.AddWord(record + kWord);
    const uintptr_t return_address = WithoutSignature(WordAt(record + kWord));
    if (return_address == 0) return true;
    result.AddAddress(return_address - 1);

    result.AddWord(record);
    const uintptr_t next = WordAt(record) & ~kSwiftAsyncTag;
    if (next <= record) return next == 0;
    record = next;
  }
  return true;
}

}  // namespace vramtrace::shim

// Walks the chain of frame records, each a caller's frame pointer and then a return address.
#pragma once

#include <cstdint>

#include "stacks/unwinder.h"

namespace vramtrace::shim {

inline uintptr_t WithoutSignature(uintptr_t return_address) {
#ifdef __aarch64__
  // This is xpaclri, which a processor without pointer authentication takes for a no-op.
  asm("mov x30, %0\n\thint #7\n\tmov %0, x30" : "+r"(return_address) : : "x30");
#endif
  return return_address;
}

// Adds the frames from the record at `record` outwards, and their words. False if the chain breaks
// off: some of those words may then be outside the stack, and unsafe to read later.
bool FollowFrameRecords(uintptr_t record, Unwound& result);

}  // namespace vramtrace::shim

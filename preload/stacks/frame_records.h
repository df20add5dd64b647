// Unwinds by frame pointers. A frame record is two words on the stack: the caller's frame pointer,
// and then the return address.
#pragma once

#include <cstdint>

#include "stacks/unwinder.h"

namespace vramtrace::shim {

// Strips the bits that pointer authentication adds to a return address.
inline uintptr_t WithoutSignature(uintptr_t return_address) {
#ifdef __aarch64__
  // This is xpaclri, which a processor without pointer authentication takes for a no-op.
  asm("mov x30, %0\n\thint #7\n\tmov %0, x30" : "+r"(return_address) : : "x30");
#endif
  return return_address;
}

// Adds the frames from the record at `record` outwards, and the stack words that were read. Returns
// false if the chain is broken: some of those words may then be outside the stack, and unsafe to
// read later.
bool FollowFrameRecords(uintptr_t record, Unwound& result);

}  // namespace vramtrace::shim

// Tests an address before it is read, for code that follows pointers which may be wrong.
#pragma once

#include <cstdint>

namespace vramtrace::shim {

// Asks the kernel, so it cannot fault. It opens no file descriptor, and may change errno.
bool IsReadable(uintptr_t address);

// The word at that offset, or 0 if `object` is no pointer. It reads freed memory too, on purpose.
__attribute__((no_sanitize("address", "thread"))) inline uintptr_t Peek(uintptr_t object,
                                                                        int offset) {
  const uintptr_t address = object + static_cast<uintptr_t>(offset);
  if (object < 1 << 16 || object % sizeof(uintptr_t) != 0 || !IsReadable(address)) return 0;
  return *reinterpret_cast<const uintptr_t*>(address);
}

}  // namespace vramtrace::shim

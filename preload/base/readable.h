// Tests an address before it is read, for code that follows pointers which may be wrong.
#pragma once

#include <cstdint>

namespace vramtrace::shim {

// Asks the kernel, so it cannot fault. It opens no file descriptor, and may change errno.
bool IsReadable(uintptr_t address);

}  // namespace vramtrace::shim

// A program of this folder also says what is still there at its end.
#pragma once

#include "expect.h"

// As Expect(), for a block that is never freed.
inline size_t Keeps(const char* device, size_t bytes, const char* file = __builtin_FILE(),
                    int line = __builtin_LINE()) {
  std::printf("keeps %s %zu %d\n", device, bytes, line);
  return Expect(device, bytes, file, line);
}

// Prints that the calling line gets at another process's memory.
inline void Imports(const char* device, size_t bytes, int line = __builtin_LINE()) {
  std::printf("imports %s %zu %d\n", device, bytes, line);
}

inline constexpr size_t kMiB = size_t{1} << 20;

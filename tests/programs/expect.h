// A test program says on standard output what a correct trace of it holds.
#pragma once

#include <cstddef>
#include <cstdio>
#include <cstdlib>

// Returns `bytes`, and prints that the calling line allocates them on `device`.
inline size_t Expect(const char* device, size_t bytes, const char* file = __builtin_FILE(),
                     int line = __builtin_LINE()) {
  std::printf("allocates %s %zu %d %s\n", device, bytes, line, file);
  return bytes;
}

// Ends the program unless a call has succeeded.
inline void Must(int status, int line = __builtin_LINE()) {
  if (status == 0) return;
  std::fprintf(stderr, "line %d failed with status %d\n", line, status);
  std::exit(1);
}

inline constexpr size_t kMoreThanAnyGpuHas = size_t{1} << 50;

// Memory, time and warnings for the shim, in forms that do not disturb the program: no heap, no
// stdio buffers, and a guard that restores errno.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <ctime>

#define VRAMTRACE_EXPORT extern "C" __attribute__((visibility("default")))

namespace vramtrace::shim {

class KeepErrno {
 public:
  KeepErrno() = default;
  ~KeepErrno() { errno = saved_; }
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;

 private:
  int saved_ = errno;
};

// Zeroed pages that cost nothing until they are touched, or null.
void* MapZeroed(size_t bytes);

// Frees pages from MapZeroed, which then read as zero again. Returns false if the kernel refuses,
// as it does for locked pages.
bool DropPages(void* pages, size_t bytes);

// Compares strings without libc. A sanitizer calls dlsym, and so our hook, before its own strcmp
// works.
inline bool SameText(const char* a, const char* b) {
  for (; *a == *b; ++a, ++b) {
    if (*a == '\0') return true;
  }
  return false;
}

inline uint64_t Nanoseconds(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
}

inline uint64_t Microseconds(clockid_t clock) { return Nanoseconds(clock) / 1000; }

// Writes "vramtrace: ...\n" to standard error, bypassing stdio and without control characters. It
// writes nothing if the descriptor has been reopened since the start, as it may now be one of the
// program's own files.
[[gnu::format(printf, 1, 2)]] void Warn(const char* format, ...);

// Like Warn, but writes to whatever the next program will inherit as its standard error.
[[gnu::format(printf, 1, 2)]] void WarnBeforeExec(const char* format, ...);

}  // namespace vramtrace::shim

// Small services that leave no mark on the program.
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

// Makes such pages zero and free again. False if the kernel will not, as for locked pages.
bool DropPages(void* pages, size_t bytes);

// A sanitizer calls dlsym before its own strcmp works.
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

// Writes "vramtrace: ...\n" to standard error, past stdio's buffers and without control characters.
// It is silent once that descriptor is another file, which may be one of the program's own.
[[gnu::format(printf, 1, 2)]] void Warn(const char* format, ...);

// The same, to whatever the next program will have as its standard error.
[[gnu::format(printf, 1, 2)]] void WarnBeforeExec(const char* format, ...);

}  // namespace vramtrace::shim

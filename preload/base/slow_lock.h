// The one lock in the shim. It guards everything that happens once per stack, shape, thread or
// ring file, and the static scratch buffers that keep such work off small stacks.
//
// Its holder never calls dlopen, dlsym or malloc, takes the GIL or calls a vendor's library: any of
// them may be waiting, on another thread, for a hook that wants this lock.
#pragma once

namespace vramtrace::shim {

// Recursive. It also holds off thread cancellation and signal handlers, which could leave it
// locked.
class SlowLock {
 public:
  SlowLock() { Acquire(); }
  ~SlowLock() { Release(); }
  SlowLock(const SlowLock&) = delete;
  SlowLock& operator=(const SlowLock&) = delete;

  // For fork, which takes the lock in one handler and gives it up in another.
  static void Acquire();
  static void Release();

  // For a thread that is leaving the shim without returning through it.
  static void ReleaseAll();
};

}  // namespace vramtrace::shim

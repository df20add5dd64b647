// The one lock in the shim. It guards everything that happens once per stack, shape, thread or
// ring file, and the static scratch buffers that keep such work off small stacks.
//
// While it is held, the shim must never call dlopen, dlsym or malloc, take the GIL or call a
// vendor's library. Another thread may be inside any of those, in a hook that waits for this lock.
#pragma once

namespace vramtrace::shim {

// Holds the lock for a scope. The lock is recursive. It also defers thread cancellation and signal
// handlers, which could leave it locked.
class SlowLock {
 public:
  SlowLock() { Acquire(); }
  ~SlowLock() { Release(); }
  SlowLock(const SlowLock&) = delete;
  SlowLock& operator=(const SlowLock&) = delete;

  // For fork, which takes the lock in one handler and gives it up in another.
  static void Acquire();
  static void Release();

  // For fork, where the handlers of other libraries run after ours. A thread may call a hook while
  // it holds the lock that such a handler waits for. So this lock is left free, and other threads
  // keep off it until the fork is over, or has taken too long.
  static void BeginLateFork();
  static void EndLateFork();
  static void EndLateForkInChild();

  // Unlocks it for a thread that leaves the shim by longjmp, which runs no destructors.
  static void ReleaseAll();
};

}  // namespace vramtrace::shim

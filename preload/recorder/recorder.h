// The life of a recording process: start, fork and exit. Nothing is created, and nothing started,
// until the first allocation.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/signal_hold.h"
#include "base/system.h"
#include "protocol/records.h"

namespace vramtrace::shim {

// Reads the settings, once. Other constructors run before this one, and call it if they need it.
void Initialize();

// Registers fork's handlers, once, and uses no heap. They must come before any other library's, so
// that the SlowLock is taken last.
void WatchForks();

// A hook's permission to record. It restores errno, and holds off signal handlers. One that gets in
// all the same, as that of a fault does, is refused a Recording of its own.
class Recording {
 public:
  enum Mode { kStartIfNeeded, kIfStarted };

  explicit Recording(Mode mode);
  ~Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  explicit operator bool() const { return active_; }

  // Adds the time and the thread. An event that cannot be written is counted as lost.
  void Publish(protocol::Event& event) const;

  // For a hook that had an event, and was refused.
  static void CountLostEvent();

  // For a thread that such a handler takes out of the shim by a jump.
  static void Abandon();

 private:
  SignalHold hold_;
  KeepErrno keep_errno_;
  bool active_ = false;
};

// Publishes any other record. False if the process is not recording, or there is no room.
bool PublishRecord(protocol::RecordKind kind, const void* data, size_t size);

// Tells the user, once for each process and through its trace, what could not be recorded.
class Notice {
 public:
  [[gnu::format(printf, 2, 3)]] void Give(const char* format, ...);

 private:
  std::atomic<uint64_t> given_in_ = 0;
};

// 1 at first, and one more in each forked child. Ids from an earlier epoch mean nothing.
extern constinit std::atomic<uint64_t> g_process_epoch;

// These are async-signal-safe, and do nothing in a child of vfork. The status comes first.
void NoteExitStatus(int status);
void MarkExit();
void MarkExec(bool executing);

}  // namespace vramtrace::shim

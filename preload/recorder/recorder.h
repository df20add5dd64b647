// The life of a recording process: start, fork and exit. Nothing is created, and nothing started,
// until the first allocation, mark or context.
#pragma once

#include <atomic>
#include <cstdarg>
#include <cstddef>
#include <cstdint>

#include "base/signal_hold.h"
#include "base/system.h"
#include "protocol/process_page.h"
#include "protocol/records.h"

namespace vramtrace::shim {

// Reads the settings, once. It is a constructor of the shim, but other libraries' constructors can
// run first, so a hook that needs the settings calls it too.
void Initialize();

// Registers the shim's fork handlers, once, without using the heap. Unless the shim is late, they
// must be registered before any other library's, so that fork takes the SlowLock last.
void WatchForks();

// While this is set, recording does not begin. Hooks that go in one by one would otherwise see a
// block's allocation and miss its free.
inline constinit std::atomic<bool> g_holds_start = false;

// The scope in which a hook records; it converts to false if the hook must not. It restores errno
// at its end, and defers signal handlers. A handler that cannot be deferred, such as that of a
// fault, gets an inactive Recording if it calls a hook.
class Recording {
 public:
  enum Mode { kStartIfNeeded, kIfStarted };

  explicit Recording(Mode mode);
  ~Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  explicit operator bool() const { return active_; }

  // Adds the time and the thread to the event, and writes it to the ring. An event that cannot be
  // written is counted as lost.
  void Publish(protocol::Event& event) const;

  // Counts an event that a hook dropped because its Recording was inactive.
  static void CountLostEvent();

  // Ends the Recording, the SlowLock and the signal holds of a thread whose signal handler leaves
  // the shim by longjmp.
  static void Abandon();

 private:
  SignalHold hold_;
  KeepErrno keep_errno_;
  bool active_ = false;
};

// Publishes an event that needs no stack, if the process is recording.
inline void Publish(protocol::Event event) { Recording(Recording::kIfStarted).Publish(event); }

// Publishes a record that is not an event. Returns false if the process is not recording, or there
// is no room.
bool PublishRecord(protocol::RecordKind kind, const void* data, size_t size);

// Null if the process is not recording.
std::atomic<protocol::WalkRequest>* WalkRequestOfPage();

// A message to the user about something that could not be recorded. Each Notice goes into the trace
// once for each process.
class Notice {
 public:
  [[gnu::format(printf, 2, 3)]] void Give(const char* format, ...);
  // For a notice that may come before the process's first event, and so has to start the recording.
  [[gnu::format(printf, 2, 3)]] void StartAndGive(const char* format, ...);

 private:
  [[gnu::format(printf, 2, 0)]] void GiveOnce(const char* format, va_list arguments);

  std::atomic<uint64_t> given_in_ = 0;
};

// Starts at 1, and goes up in each forked child. A child has a trace of its own, so ids that were
// cached in an earlier epoch are void.
extern constinit std::atomic<uint64_t> g_process_epoch;

// These tell the collector how the process ends. They are async-signal-safe, and do nothing in a
// child of vfork. Call NoteExitStatus before MarkExit.
void NoteExitStatus(int status);
void MarkExit();
void MarkExec(bool executing);

}  // namespace vramtrace::shim

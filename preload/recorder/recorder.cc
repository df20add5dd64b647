#include "recorder/recorder.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/side_stack.h"
#include "base/slow_lock.h"
#include "loader/real_function.h"
#include "protocol/process_page.h"
#include "recorder/collector_process.h"
#include "recorder/config.h"
#include "recorder/definitions.h"
#include "recorder/directories.h"
#include "recorder/os.h"
#include "recorder/process_files.h"
#include "recorder/ring_chain.h"
#include "recorder/spawn.h"

namespace vramtrace::shim {

constinit std::atomic<uint64_t> g_process_epoch = 1;

namespace {

using protocol::Collection;
using protocol::ProcessPage;
using protocol::ProcessState;

constinit std::atomic<ProcessPage*> g_page = nullptr;
constinit std::atomic<bool> g_used_gpu = false;
uint64_t g_start_us = 0;
pid_t g_pid = 0;
pid_t g_forked_from = 0;

// While the page cannot be created, it is tried again at this time, and lost events are counted
// here.
constinit std::atomic<uint64_t> g_retry_at_us = 0;
constinit std::atomic<uint64_t> g_lost_without_page = 0;

constinit thread_local bool t_recording = false;

// A child of _Fork or of a raw clone runs none of fork's handlers, and has none of our mappings.
// The kernel zeroes this flag in such a child, which then records nothing.
bool* g_has_mappings = nullptr;

bool MarkMappings() {
  if (g_has_mappings == nullptr) g_has_mappings = static_cast<bool*>(MapZeroed(sizeof(bool)));
  if (g_has_mappings == nullptr) return false;
  os::WipeInChildren(g_has_mappings, sizeof(bool));
  return *g_has_mappings = true;
}

ProcessPage* MappedPage() {
  ProcessPage* page = g_page.load(std::memory_order_acquire);
  return page != nullptr && *g_has_mappings ? page : nullptr;
}

void ResetInChild() {
  if (g_page != nullptr) g_forked_from = g_pid;
  g_page = nullptr;
  g_used_gpu = false;
  g_retry_at_us = 0;
  g_lost_without_page = 0;
  ++g_process_epoch;
  ForgetStem();
  ForgetRings();
  Definitions::ForgetAll();
}

// Creates the process page and starts a collector. Returns whether the process can record.
[[gnu::noinline]] bool Start() {
  if (g_holds_start) return false;
  Initialize();
  const SlowLock lock;
  if (g_page != nullptr) return MappedPage() != nullptr;
  g_pid = getpid();
  ProcessPage* page = MarkMappings() ? CreateProcessPage(g_forked_from) : nullptr;
  if (page == nullptr) {
    if (g_retry_at_us == 0 && ShouldWarn()) {
      Warn("not recording: cannot write to %s: %s",
           *RunPath() != '\0' ? RunPath() : "the output folder", std::strerror(errno));
    }
    g_retry_at_us = Microseconds(CLOCK_MONOTONIC) + kRetryAfterUs;
    return false;
  }
  g_start_us = Microseconds(CLOCK_MONOTONIC);
  g_retry_at_us = 0;
  page->lost_events = g_lost_without_page.exchange(0);
  g_page.store(page, std::memory_order_release);
  if (const char* variable = config().bad_size_variable) {
    Warn("ignoring %s: it is not a size such as 64K or 4GiB", variable);
  }
  if (config().has_bad_keeper_time)
    Warn("ignoring %s: it is not a whole number of seconds from 1 to 3600",
         protocol::kKeeperTimeVariable);
  PrepareCollector();
  if (!AdoptsOrphans() && EnsureCollector() == Collector::kUnavailable) {
    Warn("cannot start the vramtrace command, so no log is written; get it with: vramtrace log %s",
         RunPath());
  }
  return true;
}

// The page, unless this is a child of vfork, which shares our memory.
ProcessPage* OwnPage() {
  ProcessPage* page = MappedPage();
  return page != nullptr && getpid() == g_pid ? page : nullptr;
}

// When the collector last touched the ring folder, which it does to show that it is working.
time_t LastTouched() {
  struct stat status{};
  return stat(RingFolder().path.data(), &status) == 0 ? status.st_mtime : 0;
}

// Waits at exit for the collector to finish this process's trace and logs, for as long as it shows
// progress, and a minute at most.
void AwaitLogs(ProcessPage& page) {
  constexpr int kPausesPerLook = 500;
  constexpr uint64_t kLongestWaitUs = 60'000'000;
  page.state = ProcessState::kAwaitingLogs;
  uint64_t now = Microseconds(CLOCK_MONOTONIC);
  const uint64_t limit = now + kLongestWaitUs;
  uint64_t deadline = now + protocol::kCollectorTimeoutUs;
  time_t touched = LastTouched();
  for (int pauses = 1; page.collection == Collection::kUnderWay && now < deadline; ++pauses) {
    const timespec pause{.tv_sec = 0, .tv_nsec = 1'000'000};
    nanosleep(&pause, nullptr);
    now = Microseconds(CLOCK_MONOTONIC);
    if (pauses % kPausesPerLook != 0) continue;
    OnSideStack(EnsureCollector);  // The collector may have died meanwhile.
    const time_t before = std::exchange(touched, LastTouched());
    if (touched != before) deadline = std::min(limit, now + protocol::kCollectorTimeoutUs);
  }
  if (page.collection != Collection::kFailed) return;
  OnSideStack([] {
    if (!ShouldWarn()) return;
    Warn("cannot finish the trace in %s; every view reads its last events from %s", RunPath(),
         RingFolder().path.data());
  });
}

// Whether this process can exit without waiting for the collector. A launcher does that waiting
// itself. A forked worker that used no GPU, such as a data loader's, has no logs, and its parent
// waits for its trace.
bool SomeoneElseWaits() {
  return config().launched || (!g_used_gpu && g_forked_from != 0 && g_forked_from == getppid());
}

void NoteLossWithoutPage() {
  if (g_lost_without_page == 0 || getpid() != g_pid) return;
  const KeepErrno keep_errno;
  const SlowLock lock;
  OnSideStack([] { NoteLostEvents(g_lost_without_page.exchange(0)); });
}

}  // namespace

void WatchForks() {
  static constinit std::atomic<bool> watching = false;
  if (watching.exchange(true)) return;
  if (IsLate()) {
    pthread_atfork(SlowLock::BeginLateFork, SlowLock::EndLateFork, [] {
      SlowLock::EndLateForkInChild();
      ResetInChild();
    });
  } else {
    pthread_atfork(SlowLock::Acquire, SlowLock::Release, [] {
      ResetInChild();
      SlowLock::Release();
    });
  }
}

[[gnu::constructor]] void Initialize() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  const KeepErrno keep_errno;
  pthread_once(&once, [] {
    LoadConfig();
    NoteDirectory();
    KeepCollectorSettings();
    WatchForks();
    os::MarkExitLast();
    os::ReportLoadedToLauncher();
  });
}

Recording::Recording(Mode mode) {
  ProcessPage* page = MappedPage();
  if (t_recording) return;
  t_recording = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  active_ =
      page != nullptr || (mode == kStartIfNeeded &&
                          Microseconds(CLOCK_MONOTONIC) >= g_retry_at_us && OnSideStack(Start));
  t_recording = active_;
}

Recording::~Recording() {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (active_) t_recording = false;
}

void Recording::Publish(protocol::Event& event) const {
  ProcessPage* page = g_page.load(std::memory_order_relaxed);
  if (!active_ || page == nullptr) return;
  if (event.device_kind != protocol::DeviceKind::kCpu &&
      !g_used_gpu.load(std::memory_order_relaxed)) {
    g_used_gpu = true;
  }
  // Later actions only label what others count, so no figure is short without them.
  if (!WriteEvent(*page, event, g_start_us) && event.action < protocol::Action::kCreateContext)
    ++page->lost_events;
}

void Recording::CountLostEvent() {
  if (ProcessPage* page = MappedPage()) {
    if (t_recording) ++page->lost_events;
  } else if (g_retry_at_us != 0) {
    ++g_lost_without_page;
  }
}

void Recording::Abandon() {
  if (t_recording) CountLostEvent();
  t_recording = false;
  SlowLock::ReleaseAll();
  SignalHold::EndAll();
}

bool PublishRecord(protocol::RecordKind kind, const void* data, size_t size) {
  ProcessPage* page = MappedPage();
  return page != nullptr && WriteRecord(*page, kind, data, size);
}

std::atomic<protocol::WalkRequest>* WalkRequestOfPage() {
  ProcessPage* page = MappedPage();
  return page != nullptr ? &page->walk_request : nullptr;
}

void Notice::Give(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  GiveOnce(format, arguments);
  va_end(arguments);
}

void Notice::StartAndGive(const char* format, ...) {
  const Recording recording(Recording::kStartIfNeeded);
  if (!recording) return;
  va_list arguments;
  va_start(arguments, format);
  GiveOnce(format, arguments);
  va_end(arguments);
}

void Notice::GiveOnce(const char* format, va_list arguments) {
  static std::array<char, 512> text;
  if (given_in_ == g_process_epoch) return;
  const KeepErrno keep_errno;
  const SlowLock lock;
  if (given_in_ == g_process_epoch) return;
  OnSideStack([&] { return std::vsnprintf(text.data(), text.size(), format, arguments); });
  if (PublishRecord(protocol::RecordKind::kNotice, text.data(), std::strlen(text.data()))) {
    given_in_ = g_process_epoch.load();
  }
}

void NoteExitStatus(int status) {
  if (!ExitStatusTellsOutcome()) return;
  status &= 0xff;
  if (ProcessPage* page = OwnPage()) {
    page->exit_status_plus_one = static_cast<uint16_t>(status + 1);
    if (status == 0 && config().began_run) return;
  }
  const KeepErrno keep_errno;
  // Without a launcher, the run's name ends in the pid of its command. Only that process records
  // the run's status.
  const char* name = std::strrchr(config().run.data(), '-');
  if (name == nullptr || std::strncmp(name, "-pid", 4) != 0 ||
      std::strtol(name + 4, nullptr, 10) != getpid()) {
    return;
  }
  OnSideStack([status] {
    protocol::NoteCommandsStatus(*RunPath() != '\0' ? RunPath() : config().run.data(), status);
  });
}

void MarkExit() {
  ProcessPage* page = OwnPage();
  if (page == nullptr) return NoteLossWithoutPage();
  if (page->state == ProcessState::kAwaitingLogs) return;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  page->state = ProcessState::kExited;
  const Collector collector = OnSideStack(EnsureCollector);
  if (collector == Collector::kStarted ||
      (collector == Collector::kAlreadyRunning && !SomeoneElseWaits())) {
    AwaitLogs(*page);
  }
}

void MarkExec(bool executing) {
  if (ProcessPage* page = OwnPage()) {
    page->state = executing ? ProcessState::kExecuting : ProcessState::kRunning;
  } else if (executing) {
    NoteLossWithoutPage();
  }
}

}  // namespace vramtrace::shim

#include "recorder/recorder.h"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

#include "base/slow_lock.h"
#include "protocol/process_page.h"
#include "recorder/collector_process.h"
#include "recorder/config.h"
#include "recorder/definitions.h"
#include "recorder/os.h"
#include "recorder/process_files.h"
#include "recorder/ring_chain.h"
#include "recorder/spawn.h"

namespace vramtrace::shim {

constinit std::atomic<uint64_t> g_process_epoch = 1;

namespace {

using protocol::ProcessPage;
using protocol::ProcessState;

constexpr uint64_t kExitWaitUs = 10'000'000;

constinit std::atomic<ProcessPage*> g_page = nullptr;
constinit std::atomic<bool> g_cannot_record = false;
uint64_t g_start_us = 0;
pid_t g_pid = 0;
constinit thread_local bool t_recording = false;

// A child of _Fork or of a raw clone runs none of fork's handlers, and has none of our mappings. It
// finds this word wiped, and records nothing.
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
  g_page = nullptr;
  ++g_process_epoch;
  ForgetRings();
  Definitions::ForgetAll();
  SlowLock::Release();
}

[[gnu::noinline]] bool Start() {
  if (g_cannot_record) return false;
  Initialize();
  const SlowLock lock;
  if (g_page != nullptr || g_cannot_record) return MappedPage() != nullptr;
  ProcessPage* page = MarkMappings() ? CreateProcessPage() : nullptr;
  if (page == nullptr) {
    Warn("not recording: cannot write to %s: %s",
         config().run[0] != '\0' ? config().run.data() : "the output folder", std::strerror(errno));
    g_cannot_record = true;
    return false;
  }
  g_start_us = Microseconds(CLOCK_MONOTONIC);
  g_pid = page->pid;
  g_page.store(page, std::memory_order_release);
  if (const char* variable = config().bad_size_variable) {
    Warn("ignoring %s: it is not a size such as 64K or 4GiB", variable);
  }
  PrepareCollector();
  if (!AdoptsOrphans() && EnsureCollector() == Collector::kUnavailable) {
    Warn("cannot start the vramtrace command, so no log is written; get it with: vramtrace log %s",
         config().run.data());
  }
  return true;
}

// The page, unless this is a child of vfork, which shares our memory.
ProcessPage* OwnPage() {
  ProcessPage* page = MappedPage();
  return page != nullptr && getpid() == g_pid ? page : nullptr;
}

void AwaitLogs(ProcessPage& page) {
  page.state = ProcessState::kAwaitingLogs;
  const uint64_t deadline = Microseconds(CLOCK_MONOTONIC) + kExitWaitUs;
  while (page.logs_written == 0 && Microseconds(CLOCK_MONOTONIC) < deadline) {
    const timespec pause{.tv_sec = 0, .tv_nsec = 1'000'000};
    nanosleep(&pause, nullptr);
  }
}

}  // namespace

[[gnu::constructor]] void Initialize() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  const KeepErrno keep_errno;
  pthread_once(&once, [] {
    LoadConfig();
    pthread_atfork(SlowLock::Acquire, SlowLock::Release, ResetInChild);
    os::MarkExitLast();
    os::GreetLauncher();
  });
}

Recording::Recording(Mode mode) {
  ProcessPage* page = MappedPage();
  if (t_recording) {
    if (page != nullptr) ++page->lost_events;
    return;
  }
  t_recording = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  active_ = page != nullptr || (mode == kStartIfNeeded && Start());
  t_recording = active_;
}

Recording::~Recording() {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (active_) t_recording = false;
}

void Recording::Publish(protocol::Event& event) const {
  ProcessPage* page = g_page.load(std::memory_order_relaxed);
  if (!active_ || page == nullptr) return;
  event.time_us = Microseconds(CLOCK_MONOTONIC) - g_start_us;
  if (!WriteEvent(*page, event)) ++page->lost_events;
}

bool PublishRecord(protocol::RecordKind kind, const void* data, size_t size) {
  ProcessPage* page = MappedPage();
  return page != nullptr && WriteRecord(*page, kind, data, size);
}

void Notice::Give(const char* format, ...) {
  static std::array<char, 512> text;
  if (given_in_ == g_process_epoch) return;
  const KeepErrno keep_errno;
  const SlowLock lock;
  if (given_in_ == g_process_epoch) return;
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  if (PublishRecord(protocol::RecordKind::kNotice, text.data(), std::strlen(text.data()))) {
    given_in_ = g_process_epoch.load();
  }
}

void MarkExit() {
  ProcessPage* page = OwnPage();
  if (page == nullptr || page->state == ProcessState::kAwaitingLogs) return;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  page->state = ProcessState::kExited;
  // The launcher waits for the logs itself.
  const Collector collector = EnsureCollector();
  if (collector == Collector::kStarted ||
      (collector == Collector::kAlreadyRunning && !config().launched)) {
    AwaitLogs(*page);
  }
}

void MarkExec(bool executing) {
  if (ProcessPage* page = OwnPage()) {
    page->state = executing ? ProcessState::kExecuting : ProcessState::kRunning;
  }
}

}  // namespace vramtrace::shim

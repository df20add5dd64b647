#include "collect/collector.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "host/ring_folder.h"
#include "run/find_runs.h"

namespace vramtrace {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kScanInterval(10);
constexpr milliseconds kMaxPause(32);
constexpr milliseconds kTouchInterval(500);
constexpr milliseconds kFirstSampleTimeout(1000);
constexpr milliseconds kRetryInterval(250);

// Each waking costs as much as hundreds of events. But a burst can fill a ring during the longest
// pause, and the program then pays for creating another. So a pause is this fraction of the time
// since the last burst.
constexpr int kQuietPerPause = 64;

// A page that stays blank this long belongs to a process that was killed while creating it.
constexpr std::chrono::seconds kPageSetUpTime(2);

bool IsFresh(const Path& page) {
  std::error_code error;
  const auto written = std::filesystem::last_write_time(page, error);
  return !error && std::chrono::abs(std::chrono::file_clock::now() - written) < kPageSetUpTime;
}

// This is safe even if the process was only slow: once it has locked the page, it sees that the
// file is gone, and creates another.
void RemoveBlankPage(const Path& page) {
  const std::optional<File> file = File::OpenIfThere(page, O_RDONLY);
  if (file && file->TryLock(LOCK_SH) && !RingReader::Open(page, RingReader::kReadOnly)) {
    unlink(page.c_str());
  }
}

}  // namespace

bool Collector::Scan() {
  const auto began = std::chrono::steady_clock::now();
  const std::vector<Path> pages = ListBySuffix(lock_.folder.path(), protocol::kPageSuffix);
  // A backlog of rings makes the listing slow, just when draining needs the time. So the slower a
  // scan is, the later the next one comes.
  next_scan_ = began + kScanInterval + 20 * (std::chrono::steady_clock::now() - began);
  bool setting_up = false;
  std::multimap<int64_t, std::pair<Path, std::unique_ptr<RingReader>>> by_start;
  for (const Path& page : pages) {
    if (processes_.contains(page) || abandoned_.contains(page)) continue;
    try {
      if (auto rings = RingReader::Open(page, RingReader::kCollector)) {
        const int64_t start = rings->process().start_unix_us;
        by_start.emplace(start, std::pair(page, std::move(rings)));
      } else if (IsFresh(page)) {
        setting_up = true;
      } else {
        RemoveBlankPage(page);
      }
    } catch (const Error& error) {
      Abandon(page, error);
    }
  }
  for (auto& [start, found] : by_start) Adopt(found.first, std::move(found.second));
  return setting_up;
}

void Collector::Adopt(const Path& page, std::unique_ptr<RingReader> rings) {
  TracedProcess process;
  process.trace = lock_.run / page.filename().replace_extension(protocol::kTraceSuffix);
  process.wants_log = !helpers_.IsHelperUnlessItUsesGpu(rings->process());
  process.sampler = std::make_unique<ProcessSampler>(rings->process(), page);
  bound_.Own(process.trace);
  busy_at_ = std::chrono::steady_clock::now();
  try {
    process.drain = std::make_unique<ProcessDrain>(std::move(rings), process.trace, symbolizer_);
    processes_.emplace(page, std::move(process));
  } catch (const Error& error) {
    Abandon(page, error);
  }
}

void Collector::Abandon(const Path& page, const std::exception& cause) {
  spdlog::warn("leaving the events of {} in its rings, where every view still reads them: {}",
               page.stem().native(), cause.what());
  abandoned_.insert(page);
  try {
    if (const auto rings = RingReader::Open(page, RingReader::kCollector)) {
      rings->SetCollection(protocol::Collection::kFailed);
    }
  } catch (const Error& error) {
    spdlog::debug("its exit will wait for the time limit: {}", error.what());
  }
}

bool Collector::Advance(TracedProcess& process) {
  // Samples are taken out before the rings are read, and written afterwards, so each follows every
  // event that came before it. Only then is the next one requested.
  const std::vector<Fact> samples = process.sampler->Take();
  for (const DeviceFacts& facts : process.sampler->TakeDeviceFacts()) {
    if (!process.drain->finished()) process.drain->Add(facts);
  }
  // Explaining an out-of-memory needs a sample of what else was on the device. So even a very short
  // process is not finished until each of its devices has been sampled, or that has timed out.
  const auto now = std::chrono::steady_clock::now();
  if (process.devices_seen < process.drain->devices().size()) {
    process.devices_seen = process.drain->devices().size();
    process.first_sample_due = now + kFirstSampleTimeout;
  }
  const bool worked = process.drain->Step(process.devices_sampled == process.devices_seen ||
                                          now >= process.first_sample_due);
  if (!process.drain->finished() && !process.drain->is_behind()) {
    size_t sampled = 0;
    for (const Fact& sample : samples) {
      process.drain->Add(sample);
      if (std::holds_alternative<DeviceSample>(sample)) process.devices_sampled = ++sampled;
    }
  }
  if (!process.drain->finished()) {
    process.sampler->Schedule(device_sampler_, process.drain->devices(), worked,
                              process.drain->is_gone());
  }
  UpdateFollower(process);
  return worked;
}

void Collector::UpdateFollower(TracedProcess& process) {
  TraceWriter& writer = process.drain->writer();
  const bool wants_log = process.wants_log || process.drain->used_gpu();
  for (const auto& [place, state] :
       follower_.Update(process.trace, writer.offset(), process.drain->events(), wants_log)) {
    thinner_.NoteCheckpoint();
    try {
      writer.Add(place, state);
    } catch (const Error&) {
      // A trace that has its end lacks nothing but that checkpoint.
      if (!process.drain->finished()) throw;
    }
  }
  thinner_.NoteWritten(writer.offset() - std::exchange(process.offset, writer.offset()));
}

void Collector::Thin() {
  const std::unique_ptr<ThinnedCopy> copy = thinner_.Step();
  if (copy == nullptr) return;
  for (auto& [page, process] : processes_) {
    if (process.trace == copy->trace())
      process.drain->writer().ContinueIn(copy->TakeFile(), copy->dropped_bytes());
  }
}

// A write that fails is tried again later, since a full disk may get room, and until then the rings
// keep the events. But a process that is ending cannot wait, so then the error is thrown.
bool Collector::AdvanceOrRetryLater(TracedProcess& process) {
  const auto now = std::chrono::steady_clock::now();
  if (now < process.retry_at && !process.drain->rings().ProcessIsEnding()) return false;
  try {
    return Advance(process);
  } catch (const Error& error) {
    if (process.drain->rings().ProcessIsEnding()) throw;
    if (process.retry_at == decltype(now)()) {
      spdlog::warn("{}; events wait in {} until there is room", error.what(),
                   lock_.folder.path().native());
    }
    process.retry_at = now + kRetryInterval;
    return false;
  }
}

// A forked worker exits without waiting for its trace to be complete. So its parent is kept waiting
// in its own exit until the traces of its dead children are.
bool Collector::MustWaitForChildren(const TracedProcess& process) {
  if (process.drain->rings().ProcessIsGone()) return false;
  Scan();
  const int32_t pid = process.drain->rings().process().pid;
  return std::any_of(processes_.begin(), processes_.end(), [pid](const auto& entry) {
    const RingReader& rings = entry.second.drain->rings();
    return rings.process().forked_from == pid && rings.ProcessIsGone();
  });
}

milliseconds Collector::Step(bool shutting_down) {
  const auto now = std::chrono::steady_clock::now();
  if (now >= next_touch_) {
    futimens(lock_.folder.descriptor(), nullptr);
    next_touch_ = now + kTouchInterval;
  }
  if (now >= next_scan_) Scan();
  bool had_burst = false;
  bool has_backlog = false;
  bool behind = false;
  bool awaiting_logs = false;
  std::vector<std::unique_ptr<ProcessDrain>> done;
  for (auto entry = processes_.begin(); entry != processes_.end();) {
    auto& [page, process] = *entry;
    try {
      if (AdvanceOrRetryLater(process)) {
        had_burst = had_burst || process.drain->had_burst();
        has_backlog = has_backlog || process.drain->has_backlog();
        behind = behind || process.drain->is_behind();
      }
    } catch (const Error& error) {
      Abandon(page, error);
      follower_.Forget(process.trace);
      entry = processes_.erase(entry);
      continue;
    }
    if (process.drain->finished() && follower_.Finish(process.trace) && !thinner_.is_busy() &&
        !MustWaitForChildren(process)) {
      follower_.Forget(process.trace);
      process.drain->rings().RemovePage();
      done.push_back(std::move(process.drain));
      entry = processes_.erase(entry);
    } else {
      awaiting_logs = awaiting_logs || process.drain->finished();
      ++entry;
    }
  }
  follower_.SetPaused(has_backlog);
  Thin();
  behind = behind || thinner_.is_busy();
  if (shutting_down && processes_.empty() && !thinner_.is_busy()) TryToFinish();
  // This lets the processes exit, and whoever waits for them may use the run's folder at once. So
  // it comes last, after the ring folder is removed.
  for (const auto& drain : done) drain->rings().SetCollection(protocol::Collection::kDone);

  if (had_burst || awaiting_logs) busy_at_ = now;
  if (behind || is_done_) return milliseconds(0);
  return std::clamp(std::chrono::floor<milliseconds>((now - busy_at_) / kQuietPerPause),
                    milliseconds(1), kMaxPause);
}

void Collector::TryToFinish() {
  is_done_ = !IsFileAt(lock_.folder.descriptor(), lock_.folder.path()) ||
             protocol::RemoveRingFolder(lock_.folder.path().c_str(), lock_.link.c_str()) ||
             (!Scan() && processes_.empty());
}

}  // namespace vramtrace

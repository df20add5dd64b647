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
constexpr milliseconds kLongestPause(16);
constexpr milliseconds kTouchInterval(500);
constexpr milliseconds kFirstSampleTime(1000);
constexpr milliseconds kRetryInterval(250);

// Events come in bursts. One can fill a ring during the longest pause, and the program then pays
// for another. So pauses grow slowly with the time for which all has been quiet.
constexpr int kQuietPerPause = 128;

// A page that stays blank this long belongs to a process that was killed while creating it.
constexpr std::chrono::seconds kPageSetUpTime(2);

bool IsFresh(const Path& page) {
  std::error_code error;
  const auto written = std::filesystem::last_write_time(page, error);
  return !error && std::chrono::abs(std::chrono::file_clock::now() - written) < kPageSetUpTime;
}

// A process that was only held up finds its page gone once it has the lock, and makes another.
void RemoveBlankPage(const Path& page) {
  const std::optional<File> file = File::OpenIfThere(page, O_RDONLY);
  if (file && file->TryLock(LOCK_SH) && !RingReader::Open(page, RingReader::kOnlooker)) {
    unlink(page.c_str());
  }
}

}  // namespace

bool Collector::Scan() {
  const auto began = std::chrono::steady_clock::now();
  const std::vector<Path> pages = ListBySuffix(seat_.folder.path(), protocol::kPageSuffix);
  // A backlog of rings makes the listing slow, just when time is short.
  next_scan_ = began + kScanInterval + 20 * (std::chrono::steady_clock::now() - began);
  bool setting_up = false;
  std::multimap<int64_t, std::pair<Path, std::unique_ptr<RingReader>>> by_start;
  for (const Path& page : pages) {
    if (jobs_.contains(page) || abandoned_.contains(page)) continue;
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
  Job job;
  job.trace = seat_.run / page.filename().replace_extension(protocol::kTraceSuffix);
  job.wants_log = !helpers_.IsHelperUnlessItUsesGpu(rings->process());
  job.sampler = std::make_unique<ProcessSampler>(rings->process(), page);
  try {
    job.drain = std::make_unique<ProcessDrain>(std::move(rings), job.trace, symbolizer_);
    jobs_.emplace(page, std::move(job));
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
      rings->Tell(protocol::Collection::kFailed);
    }
  } catch (const Error& error) {
    spdlog::debug("its exit will wait for the time limit: {}", error.what());
  }
}

bool Collector::Advance(Job& job) {
  // A sample goes after every event that came before it, and before the next sample is begun.
  const std::vector<Fact> samples = job.sampler->Take();
  for (const DeviceFacts& facts : job.sampler->TakeDeviceFacts()) {
    if (!job.drain->finished()) job.drain->Add(facts);
  }
  // However short a run is, an out-of-memory is explained only by what else was on the device.
  const auto now = std::chrono::steady_clock::now();
  if (job.devices_seen < job.drain->devices().size()) {
    job.devices_seen = job.drain->devices().size();
    job.first_sample_due = now + kFirstSampleTime;
  }
  const bool worked =
      job.drain->Step(job.devices_sampled == job.devices_seen || now >= job.first_sample_due);
  if (!job.drain->finished() && !job.drain->is_behind()) {
    size_t sampled = 0;
    for (const Fact& sample : samples) {
      job.drain->Add(sample);
      if (std::holds_alternative<DeviceSample>(sample)) job.devices_sampled = ++sampled;
    }
  }
  if (!job.drain->finished()) {
    job.sampler->Schedule(device_sampler_, job.drain->devices(), worked, job.drain->is_gone());
  }
  if (!job.followed && (job.wants_log || job.drain->used_gpu())) {
    follower_.Follow(job.trace);
    job.followed = true;
  }
  return worked;
}

// A full disk may have room again, and until then the rings keep the events.
bool Collector::AdvanceOrPutOff(Job& job) {
  const auto now = std::chrono::steady_clock::now();
  if (now < job.retry_at && !job.drain->rings().ProcessIsEnding()) return false;
  try {
    return Advance(job);
  } catch (const Error& error) {
    if (job.drain->rings().ProcessIsEnding()) throw;
    if (job.retry_at == decltype(now)()) {
      spdlog::warn("{}; events wait in {} until there is room", error.what(),
                   seat_.folder.path().native());
    }
    job.retry_at = now + kRetryInterval;
    return false;
  }
}

// Forked workers do not wait for their traces, so their parent's exit does.
bool Collector::MustWaitForChildren(const Job& job) {
  if (job.drain->rings().ProcessIsGone()) return false;
  Scan();
  const int32_t pid = job.drain->rings().process().pid;
  return std::any_of(jobs_.begin(), jobs_.end(), [pid](const auto& entry) {
    const RingReader& rings = entry.second.drain->rings();
    return rings.process().forked_from == pid && rings.ProcessIsGone();
  });
}

milliseconds Collector::Step(bool last_call) {
  const auto now = std::chrono::steady_clock::now();
  if (now >= next_touch_) {
    futimens(seat_.folder.descriptor(), nullptr);
    next_touch_ = now + kTouchInterval;
  }
  if (now >= next_scan_) Scan();
  bool worked = false;
  bool behind = false;
  bool awaiting_logs = false;
  std::vector<std::unique_ptr<ProcessDrain>> done;
  for (auto entry = jobs_.begin(); entry != jobs_.end();) {
    auto& [page, job] = *entry;
    try {
      if (AdvanceOrPutOff(job)) {
        worked = true;
        behind = behind || job.drain->is_behind();
      }
    } catch (const Error& error) {
      Abandon(page, error);
      follower_.Finish(job.trace);
      entry = jobs_.erase(entry);
      continue;
    }
    if (job.drain->finished() && follower_.Finish(job.trace) && !MustWaitForChildren(job)) {
      job.drain->rings().RemovePage();
      done.push_back(std::move(job.drain));
      entry = jobs_.erase(entry);
    } else {
      awaiting_logs = awaiting_logs || job.drain->finished();
      ++entry;
    }
  }
  if (last_call && jobs_.empty()) TryToLeave();
  // Last of all: whoever waits for the process may use the folder at once.
  for (const auto& drain : done) drain->rings().Tell(protocol::Collection::kDone);

  if (worked || awaiting_logs) busy_at_ = now;
  if (behind || has_left_) return milliseconds(0);
  return std::clamp(std::chrono::floor<milliseconds>((now - busy_at_) / kQuietPerPause),
                    milliseconds(1), kLongestPause);
}

void Collector::TryToLeave() {
  has_left_ = !IsFileAt(seat_.folder.descriptor(), seat_.folder.path()) ||
              protocol::RemoveRingFolder(seat_.folder.path().c_str(), seat_.link.c_str()) ||
              (!Scan() && jobs_.empty());
}

}  // namespace vramtrace

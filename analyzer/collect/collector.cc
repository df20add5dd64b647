#include "collect/collector.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "protocol/run_folder.h"
#include "trace/run.h"

namespace vramtrace {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kScanInterval(10);
constexpr milliseconds kLongestPause(16);

// A page that stays blank this long belongs to a process that was killed while creating it.
constexpr std::chrono::seconds kPageSetUpTime(2);

bool IsFresh(const Path& page) {
  std::error_code error;
  const auto written = std::filesystem::last_write_time(page, error);
  return !error && std::chrono::abs(std::chrono::file_clock::now() - written) < kPageSetUpTime;
}

}  // namespace

CollectorSeat CollectorSeat::Take(const Path& run, bool inherited) {
  protocol::RingFolder folder{};
  if (!protocol::CreateRingFolder(folder, run.c_str())) {
    throw SystemError("create", folder.path.data());
  }
  File lock = inherited ? File(folder.path.data(), protocol::kCollectorLockDescriptor, nullptr)
                        : File(folder.path.data(), O_RDONLY | O_DIRECTORY);
  if (!lock.TryLock(LOCK_EX)) throw Error("{} already has a collector", run.native());
  return {run, folder.link.data(), std::move(lock)};
}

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
  // Later processes of a rank are its helpers, and get a log only if they use a GPU.
  job.wants_log = ranks_seen_.insert(rings->process().rank).second;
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
    if (const auto rings = RingReader::Open(page, RingReader::kCollector))
      rings->TellLogsAreWritten();
  } catch (const Error& error) {
    spdlog::debug("its exit will wait for the time limit: {}", error.what());
  }
}

bool Collector::Advance(Job& job) {
  // A sample goes after every event that came before it, and before the next sample is begun.
  const std::vector<Fact> samples = job.sampler->Take();
  const bool worked = job.drain->Step();
  if (!job.drain->finished() && !job.drain->is_behind()) {
    for (const Fact& sample : samples) job.drain->Add(sample);
  }
  if (!job.drain->finished()) job.sampler->Schedule(device_sampler_, job.drain->devices(), worked);
  if (!job.followed && (job.wants_log || job.drain->used_gpu())) {
    follower_.Follow(job.trace);
    job.followed = true;
  }
  return worked;
}

milliseconds Collector::Step(bool last_call) {
  if (std::chrono::steady_clock::now() >= next_scan_) Scan();
  bool worked = false;
  bool awaiting_logs = false;
  std::vector<std::unique_ptr<ProcessDrain>> done;
  for (auto entry = jobs_.begin(); entry != jobs_.end();) {
    auto& [page, job] = *entry;
    try {
      worked = Advance(job) || worked;
    } catch (const Error& error) {
      Abandon(page, error);
      follower_.Finish(job.trace);
      entry = jobs_.erase(entry);
      continue;
    }
    if (job.drain->finished() && follower_.Finish(job.trace)) {
      done.push_back(std::move(job.drain));
      entry = jobs_.erase(entry);
    } else {
      awaiting_logs = awaiting_logs || job.drain->finished();
      ++entry;
    }
  }
  if (last_call && jobs_.empty()) TryToLeave();
  // Last of all: whoever waits for the process may use the folder at once.
  for (const auto& drain : done) drain->rings().TellLogsAreWritten();

  pause_ = std::clamp(2 * pause_, milliseconds(1), kLongestPause);
  if (worked || awaiting_logs) pause_ = milliseconds(1);
  const bool behind = std::any_of(jobs_.begin(), jobs_.end(), [](const auto& entry) {
    return entry.second.drain->is_behind();
  });
  return behind || has_left_ ? milliseconds(0) : pause_;
}

void Collector::TryToLeave() {
  const Path& folder = seat_.folder.path();
  if (rmdir(folder.c_str()) == 0) {
    if (seat_.link != folder) unlink(seat_.link.c_str());
    has_left_ = true;
  } else {
    const bool setting_up = Scan();
    has_left_ = !setting_up && jobs_.empty();
  }
}

bool Collector::OnlyLiveProcessesRemain() {
  const auto all_live = [this] {
    return !jobs_.empty() && std::none_of(jobs_.begin(), jobs_.end(), [](const auto& entry) {
      return entry.second.drain->finished() || entry.second.drain->rings().ProcessIsGone();
    });
  };
  if (!all_live()) return false;
  Scan();
  return all_live();
}

void Collector::Flush() {
  for (auto& [page, job] : jobs_) {
    try {
      job.drain->Flush();
    } catch (const Error& error) {
      Abandon(page, error);
    }
  }
}

}  // namespace vramtrace

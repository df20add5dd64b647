#include "collect/follower.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <optional>

namespace vramtrace {
namespace {

// While no trace grows, an entry may still be due.
constexpr std::chrono::milliseconds kIdleInterval(250);

constexpr uint64_t kLongTraceBytes = 128 << 10;

}  // namespace

Follower::Follower(UserCode user_code, FollowedTrace::Jobs jobs, DiskBound& bound)
    : user_code_(std::move(user_code)), jobs_(jobs), bound_(bound), thread_([this] { Work(); }) {}

Follower::~Follower() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = has_news_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

std::vector<NewCheckpoint> Follower::Update(const Path& trace, uint64_t offset, uint64_t events,
                                            bool wants_log) {
  if (!(wants_log && (jobs_.logs || jobs_.leaks)) && offset < kLongTraceBytes) return {};
  const std::lock_guard lock(mutex_);
  Entry& entry = traces_[trace];
  entry.events = events;
  entry.wants_log = wants_log;
  if (std::exchange(entry.offset, offset) != offset) {
    has_news_ = true;
    changed_.notify_one();
  }
  return std::exchange(entry.checkpoints, {});
}

bool Follower::Finish(const Path& trace) {
  const std::lock_guard lock(mutex_);
  const auto found = traces_.find(trace);
  if (found == traces_.end()) return true;
  Entry& entry = found->second;
  entry.has_stopped = has_news_ = true;
  changed_.notify_one();
  return entry.is_done && entry.checkpoints.empty();
}

void Follower::Forget(const Path& trace) {
  const std::lock_guard lock(mutex_);
  const auto found = traces_.find(trace);
  if (found == traces_.end()) return;
  found->second.has_stopped = found->second.is_forgotten = has_news_ = true;
  changed_.notify_one();
}

void Follower::SetPaused(bool is_paused) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(is_paused_, is_paused) && !is_paused) changed_.notify_one();
}

void Follower::Work() {
  LogTrimmer trimmer(bound_);
  std::map<Path, std::optional<FollowedTrace>> followed;
  std::unique_lock lock(mutex_);
  for (bool busy = false; busy || !stopping_ || has_news_;) {
    has_news_ = busy = false;
    std::erase_if(traces_, [](const auto& trace) {
      return trace.second.is_forgotten && trace.second.is_done;
    });
    const auto long_traces = std::count_if(traces_.begin(), traces_.end(), [](const auto& trace) {
      return trace.second.offset >= kLongTraceBytes;
    });
    const uint64_t share_bytes = bound_.trace_bytes() / std::max<uint64_t>(long_traces, 1);
    // Only this thread erases entries, so the loop may let go of the lock.
    for (auto& [path, entry] : traces_) {
      if (entry.is_done) continue;
      changed_.wait(lock, [this] { return !is_paused_ || stopping_; });
      const FollowedTrace::News news{entry.events, entry.has_stopped || stopping_, share_bytes};
      const FollowedTrace::Jobs jobs = entry.wants_log ? jobs_ : FollowedTrace::Jobs();
      lock.unlock();

      bool read = false;
      bool is_done = true;
      std::optional<NewCheckpoint> checkpoint;
      try {
        std::optional<FollowedTrace>& trace = followed[path];
        // A helper that turns to a GPU gets a log after all.
        if (!trace || trace->jobs() != jobs) trace.emplace(path, user_code_, jobs, trimmer);
        read = trace->Step(news);
        is_done = news.has_stopped && !read;
        checkpoint = trace->CheckpointIfDue(news, is_done);
      } catch (const std::exception& error) {
        spdlog::warn(
            "{}; its logs and checkpoints end here, so it may outgrow --max-size. `vramtrace log` "
            "prints the whole log",
            error.what());
        is_done = true;
      }
      if (is_done) followed.erase(path);

      lock.lock();
      busy = busy || read;
      entry.is_done = is_done;
      if (checkpoint) entry.checkpoints.push_back(std::move(*checkpoint));
    }
    if (!busy && !stopping_) changed_.wait_for(lock, kIdleInterval, [this] { return has_news_; });
  }
}

}  // namespace vramtrace

#include "collect/live_logs.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include <memory>
#include <optional>

#include "collect/leak_watch.h"
#include "log/log_files.h"
#include "trace/reader.h"

namespace vramtrace {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kPollInterval(50);

// A line's entry is normally written when the next line begins. For `tail -f`, it is also written
// once its device has been quiet for a while, or the line has gone on for long.
constexpr std::chrono::seconds kQuietTime(1);
constexpr std::chrono::seconds kLongestEntry(3);

// A loop that is being folded shows its progress, ever more seldom.
constexpr std::chrono::seconds kFirstFoldTime(2);
constexpr std::chrono::seconds kLongestFoldTime(600);

// A replay keeps every stack and shape, and a run that has ever-new ones must not take the
// machine's memory with it. This many cost about 100 MiB.
constexpr uint64_t kMostDefinitions = 1'000'000;

// Sizes that vary keep a loop from folding, and its log must not fill the program's disk.
constexpr uint64_t kMostLogBytes = 128 << 20;

class LogFile {
 public:
  LogFile(const Path& trace, const Replay& replay, Device device)
      : path_(trace.parent_path() / LogFileName(trace, replay.process(), device)),
        log_(replay, device, {}, [this](std::string_view text) { text_ += text; }) {}

  void OnChange(const Change& change) {
    log_.OnChange(change);
    changed_ = true;
  }

  void Write(bool everything) {
    const Clock::time_point now = Clock::now();
    if (std::exchange(changed_, false)) changed_at_ = now;
    const bool quiet = now - changed_at_ >= kQuietTime;
    if (quiet || entries_closed_ != log_.entries_closed()) closed_at_ = now;
    entries_closed_ = log_.entries_closed();
    if (quiet || now - closed_at_ >= kLongestEntry) log_.CloseEntry();
    // A pause may be the loop's end, or only part of a slow step. So each pause that ends a fold
    // doubles the length that the next one needs.
    if (everything || now - changed_at_ >= fold_pause_) {
      const size_t before = text_.size();
      log_.Flush();
      if (text_.size() != before) fold_pause_ = std::min(2 * fold_pause_, kLongestFoldTime);
    }
    if (text_.empty() && now - written_at_ >= fold_time_) {
      log_.FlushFold();
      if (!text_.empty()) fold_time_ = std::min(2 * fold_time_, kLongestFoldTime);
    }
    if (text_.empty()) return;
    if (!file_) file_.emplace(path_, O_WRONLY | O_CREAT | O_TRUNC);
    file_->Write(text_);
    bytes_written_ += text_.size();
    text_.clear();
    written_at_ = now;
  }

  uint64_t bytes_written() const { return bytes_written_; }

  void EndWith(std::string_view remark) {
    log_.Flush();
    text_ += remark;
    Write(true);
  }

 private:
  Path path_;
  std::optional<File> file_;
  std::string text_;
  uint64_t bytes_written_ = 0;
  DeviceLog log_;
  bool changed_ = false;
  Clock::time_point changed_at_;
  uint64_t entries_closed_ = 0;
  Clock::time_point closed_at_ = Clock::now();
  Clock::time_point written_at_ = Clock::now();
  std::chrono::seconds fold_pause_ = kQuietTime;
  std::chrono::seconds fold_time_ = kFirstFoldTime;
};

class FollowedTrace : private LedgerObserver, private RecordSink {
 public:
  FollowedTrace(const Path& trace, const UserCode& user_code, LiveLogs::Jobs jobs)
      : reader_(trace),
        process_(ProcessAnalysis::Unread(trace, {.user_code = user_code})),
        watch_(process_, user_code),
        jobs_(jobs) {
    process_.replay->set_observer(this);
  }

  // Handles one chunk. Returns whether there was one.
  bool Step(bool stopped_growing) {
    if (stopped_growing && !jobs_.logs) return false;
    const bool read = reader_.ReadChunk(*this);
    uint64_t bytes = 0;
    for (auto& [device, file] : files_) {
      file.Write(stopped_growing && !read);
      bytes += file.bytes_written();
    }
    if (jobs_.leaks && has_begun_ && !stopped_growing) watch_.Judge(!read);
    if (read && (definitions_ > kMostDefinitions || bytes > kMostLogBytes)) {
      for (auto& [device, file] : files_)
        file.EndWith("... this file has reached its limit; vramtrace log prints all ...\n");
      files_.clear();
      jobs_ = {false, jobs_.leaks && definitions_ <= kMostDefinitions};
    }
    return read && !is_done();
  }

  bool is_done() const { return !jobs_.logs && !jobs_.leaks; }

 private:
  void OnEvent(const Event& event) override { process_.replay->OnEvent(event); }
  void OnEvents(std::span<const PackedEvent> events, const Calls& calls) override {
    process_.replay->OnEvents(events, calls);
  }

  void OnFact(const Fact& fact) override {
    if (std::holds_alternative<Frame>(fact) || std::holds_alternative<Shape>(fact)) ++definitions_;
    process_.replay->OnFact(fact);
  }

  void OnChange(const Change& change) override {
    // Only a Python has keepers, so another program is spared the analysis.
    if (!std::exchange(has_begun_, true))
      jobs_.leaks = jobs_.leaks && process_.replay->sites().saw_python();
    if (jobs_.leaks) process_.first_pass->OnChange(change);
    const Device device = change.block.device;
    if (jobs_.logs)
      files_.try_emplace(device, process_.trace, *process_.replay, device)
          .first->second.OnChange(change);
  }

  void OnMark(const Mark& mark) override {
    if (jobs_.leaks) process_.first_pass->OnMark(mark);
  }
  void OnPass(const Event& event) override {
    if (jobs_.leaks) process_.first_pass->OnPass(event);
  }
  void OnWalk(const Event& event, const Block* kept) override {
    if (jobs_.leaks) process_.first_pass->OnWalk(event, kept);
    if (kept == nullptr) watch_.OnEndOfWalk(event);
  }

  TraceReader reader_;
  ProcessAnalysis process_;
  LeakWatch watch_;
  LiveLogs::Jobs jobs_;
  std::map<Device, LogFile> files_;
  uint64_t definitions_ = 0;
  bool has_begun_ = false;
};

}  // namespace

LiveLogs::LiveLogs(UserCode user_code, Jobs jobs)
    : user_code_(std::move(user_code)), jobs_(jobs), thread_([this] { Work(); }) {}

LiveLogs::~LiveLogs() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = has_news_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void LiveLogs::Follow(const Path& trace) {
  const std::lock_guard lock(mutex_);
  traces_.emplace(trace, false);
}

bool LiveLogs::Finish(const Path& trace) {
  const std::lock_guard lock(mutex_);
  const auto entry = traces_.find(trace);
  if (entry == traces_.end()) return true;
  entry->second = has_news_ = true;
  changed_.notify_one();
  return false;
}

void LiveLogs::Work() {
  std::map<Path, FollowedTrace> followed;
  std::unique_lock lock(mutex_);
  while (!stopping_ || !traces_.empty()) {
    const std::map<Path, bool> traces = traces_;
    const bool stopping = stopping_;
    has_news_ = false;
    lock.unlock();

    bool busy = false;
    std::vector<Path> done;
    for (const auto& [trace, finished] : traces) {
      try {
        FollowedTrace& logs = followed.try_emplace(trace, trace, user_code_, jobs_).first->second;
        const bool read = logs.Step(finished || stopping);
        busy = busy || read;
        if (!read && (finished || stopping || logs.is_done())) done.push_back(trace);
      } catch (const std::exception& error) {
        spdlog::warn("{}; `vramtrace log` rebuilds the log from the trace", error.what());
        done.push_back(trace);
      }
    }
    for (const Path& trace : done) followed.erase(trace);

    lock.lock();
    for (const Path& trace : done) traces_.erase(trace);
    if (!busy && !stopping_) changed_.wait_for(lock, kPollInterval, [this] { return has_news_; });
  }
}

}  // namespace vramtrace

#include "collect/log_file.h"

#include <fcntl.h>

#include <algorithm>

#include "base/error.h"
#include "log/log_files.h"

namespace vramtrace {
namespace {

// A line's entry is normally written when the next line begins. For `tail -f`, it is also written
// once its device has been quiet for a while, or the line has gone on for long.
constexpr std::chrono::seconds kQuietTime(1);
constexpr std::chrono::seconds kLongestEntry(3);

// A loop that is being folded shows its progress, ever more seldom.
constexpr std::chrono::seconds kFirstFoldTime(2);
constexpr std::chrono::seconds kLongestFoldTime(600);

// Sizes that vary keep a loop from folding. To write all its entries, only to cut them out again,
// would take a core and wear out the disk.
constexpr size_t kLatestEntries = 2000;
constexpr std::chrono::seconds kLatestInterval(2);

constexpr size_t kBufferBytes = 32 << 10;

}  // namespace

LogFile::LogFile(const Path& trace, const Replay& replay, Device device, LogTrimmer& trimmer,
                 bool continues)
    : path_(trace.parent_path() / LogFileName(trace, replay.process(), device)),
      trimmer_(trimmer),
      continues_(continues && access(path_.c_str(), F_OK) == 0),
      log_(replay, device, {.has_header = !continues_},
           [this](std::string_view text) { Add(text); }),
      fold_pause_(kQuietTime),
      fold_time_(kFirstFoldTime) {
  if (continues) log_.GoOnAfterGap();
}

void LogFile::Add(std::string_view text) {
  text_ += text;
  bytes_added_ += text.size();
  if (text_.size() >= kBufferBytes) WriteText();
}

// It may be called in the middle of a replay's step, which an exception would leave half done.
void LogFile::WriteText() {
  const std::string text = std::exchange(text_, {});
  if (text.empty() || failure_) return;
  try {
    if (!file_) file_.emplace(path_, O_WRONLY | O_CREAT | O_APPEND | (continues_ ? 0 : O_TRUNC));
    trimmer_.MakeRoom(text.size());
    const uint64_t size = file_->Size();
    was_trimmed_ = was_trimmed_ || size < size_;
    file_->Write(text);
    size_ = size + text.size();
    written_at_ = Clock::now();
  } catch (const Error& error) {
    failure_ = error.what();
  }
  if (was_trimmed_ || failure_) log_.KeepOnlyLatest(kLatestEntries);
}

void LogFile::Write(bool everything) {
  const Clock::time_point now = Clock::now();
  if (std::exchange(changed_, false)) changed_at_ = now;
  const bool quiet = now - changed_at_ >= kQuietTime;
  if (quiet || entries_closed_ != log_.entries_closed()) closed_at_ = now;
  entries_closed_ = log_.entries_closed();
  if (quiet || now - closed_at_ >= kLongestEntry) log_.CloseEntry();
  const bool is_time = everything || !was_trimmed_ || now - written_at_ >= kLatestInterval;
  // Returns whether that printed anything.
  const auto print = [this](void (DeviceLog::*flush)()) {
    const uint64_t before = bytes_added_;
    (log_.*flush)();
    log_.PrintLatest();
    return bytes_added_ != before;
  };
  if (is_time) {
    log_.PrintLatest();
    // A pause may be the loop's end, or only part of a slow step. So each pause that ends a fold
    // doubles the length that the next one needs.
    if ((everything || now - changed_at_ >= fold_pause_) && print(&DeviceLog::Flush))
      fold_pause_ = std::min(2 * fold_pause_, kLongestFoldTime);
    if (text_.empty() && now - written_at_ >= fold_time_ && print(&DeviceLog::FlushFold))
      fold_time_ = std::min(2 * fold_time_, kLongestFoldTime);
    WriteText();
  }
  if (failure_) throw Error("{}", *failure_);
}

}  // namespace vramtrace

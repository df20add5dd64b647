// The log of one device of a running process. It decides when to write, so that `tail -f` is never
// far behind. Once the file has had to be trimmed, it gets only the latest entries now and then.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "collect/log_trimmer.h"
#include "log/device_log.h"

namespace vramtrace {

class LogFile {
 public:
  // If it `continues` an earlier collector's file, that is kept. Otherwise it is written anew.
  LogFile(const Path& trace, const Replay& replay, Device device, LogTrimmer& trimmer,
          bool continues);

  void OnChange(const Change& change) {
    log_.OnChange(change);
    changed_ = true;
  }
  void GoOnAfterGap() { log_.GoOnAfterGap(); }

  // Call it between chunks. It throws if the file could not be written.
  void Write(bool everything);

 private:
  using Clock = std::chrono::steady_clock;

  void Add(std::string_view text);
  void WriteText();

  Path path_;
  LogTrimmer& trimmer_;
  bool continues_;
  std::optional<File> file_;
  std::optional<std::string> failure_;
  std::string text_;
  uint64_t size_ = 0;  // Of the file after the last write.
  uint64_t bytes_added_ = 0;
  bool was_trimmed_ = false;
  DeviceLog log_;
  bool changed_ = false;
  Clock::time_point changed_at_;
  uint64_t entries_closed_ = 0;
  Clock::time_point closed_at_ = Clock::now();
  Clock::time_point written_at_ = Clock::now();
  std::chrono::seconds fold_pause_;
  std::chrono::seconds fold_time_;
};

}  // namespace vramtrace

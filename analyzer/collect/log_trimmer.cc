#include "collect/log_trimmer.h"

#include <fcntl.h>

#include <algorithm>

#include "log/log_files.h"

namespace vramtrace {
namespace {

// An editor opens no more, however much disk there is.
constexpr uint64_t kMostBytesOfLog = 128 << 20;
constexpr uint64_t kMeasurementsPerShare = 16;
constexpr size_t kSearchBytes = 64 << 10;

// An entry ends with an indented line and a blank one.
size_t EndOfFirstEntry(std::string_view text) {
  const size_t end = text.find("\n\n", text.find("\n   "));
  return end != std::string_view::npos ? end + 2 : 0;
}

// Keeps the first and the last quarter. It works in place, so whoever has the log open reads on.
void Trim(const Path& path) {
  const File log(path, O_RDWR | O_APPEND);
  const uint64_t size = log.Size();
  const std::string around = log.ReadAt(size / 4, std::min<uint64_t>(kSearchBytes, size / 8));
  const std::string tail = log.ReadAt(size - size / 4, size / 4);
  log.Truncate(size / 4 + EndOfFirstEntry(around));
  log.Write(kLogGap);
  log.Write(std::string_view(tail).substr(EndOfFirstEntry(tail)));
}

}  // namespace

void LogTrimmer::MakeRoom(uint64_t bytes) {
  if (bytes > room_) {
    room_ = std::max(bytes, std::min(bound_.log_bytes(), kMostBytesOfLog) / kMeasurementsPerShare);
    const DiskBound::Files logs = bound_.Measure(kLogSuffix);
    uint64_t total = logs.total_bytes;
    for (const auto& [size, log] : logs.large) {
      const bool is_over = total + room_ > bound_.log_bytes() || size + room_ > kMostBytesOfLog;
      if (!is_over || size < kSearchBytes / 4) break;
      Trim(log);
      total -= size / 2;
    }
  }
  room_ -= bytes;
}

}  // namespace vramtrace

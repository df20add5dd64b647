#include "format/terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string_view>

#include "host/settings.h"

namespace vramtrace {
namespace {

class ProgressLine {
 public:
  explicit ProgressLine(uint64_t total_bytes) : total_(total_bytes) {}
  ~ProgressLine() {
    if (is_shown_) std::fputs("\r\x1b[K", stderr);
  }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void Add(uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    done_ += bytes;
    if (Clock::now() < next_) return;
    next_ = Clock::now() + kRedrawInterval;
    is_shown_ = true;
    std::fputs(
        fmt::format("\rvramtrace: reading, {}%", std::min<uint64_t>(100 * done_ / total_, 99))
            .c_str(),
        stderr);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kQuietTime{500};
  static constexpr std::chrono::milliseconds kRedrawInterval{100};

  std::mutex mutex_;
  uint64_t total_;
  uint64_t done_ = 0;
  Clock::time_point next_ = Clock::now() + kQuietTime;
  bool is_shown_ = false;
};

}  // namespace

bool IsTerminal(std::FILE* stream) {
  const char* kind = protocol::Setting("TERM");
  return isatty(fileno(stream)) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

Style::Style(std::FILE* stream)
    : has_colour_(IsTerminal(stream) && protocol::Setting("NO_COLOR") == nullptr) {}

std::string Style::Paint(const char* code, const std::string& line) const {
  return has_colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", code, line) : line;
}

ProcessReader::OnBytesRead ShowProgress(const std::vector<Path>& traces) {
  if (!IsTerminal(stderr)) return {};
  uint64_t total = 0;
  for (const Path& trace : traces) {
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(trace, error);
    total += error ? 0 : size;
  }
  if (total == 0) return {};
  return [line = std::make_shared<ProgressLine>(total)](uint64_t bytes) { line->Add(bytes); };
}

}  // namespace vramtrace

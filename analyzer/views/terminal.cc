#include "views/terminal.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "host/settings.h"
#include "replay/device.h"

namespace vramtrace {
namespace {

constexpr std::chrono::milliseconds kQuietTime(500);
constexpr std::chrono::milliseconds kRedrawInterval(100);

// A view indents all that it quotes, so a line's first word is ours.
const char* StyleOf(std::string_view line) {
  constexpr std::array<std::pair<std::string_view, const char*>, 7> kStyles = {
      {{"OUT OF MEMORY", "1;31"},
       {"GROWING", "1;31"},
       {"NEVER FREED", "1;31"},
       {"FAIL", "1;31"},
       {"note:", "33"},
       {"vramtrace:", "1"},
       {"next:", "36"}}};
  for (const auto& [start, style] : kStyles) {
    if (line.starts_with(start)) return style;
  }
  return Device::Parse(line.substr(0, line.find(' '))) && line.front() > '9' ? "1" : nullptr;
}

}  // namespace

bool IsTerminal(std::FILE* stream) {
  const char* kind = protocol::Setting("TERM");
  return isatty(fileno(stream)) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::string Colour(const std::string& view, std::FILE* stream) {
  if (!IsTerminal(stream) || protocol::Setting("NO_COLOR") != nullptr) return view;
  std::string text;
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(view, '\n'))) {
    const char* style = StyleOf(line);
    text += (style != nullptr ? fmt::format("\x1b[{}m{}\x1b[0m", style, line) : line) + '\n';
  }
  text.pop_back();
  return text;
}

ProgressLine::ProgressLine(const std::vector<Path>& traces)
    : next_(std::chrono::steady_clock::now() + kQuietTime) {
  if (!IsTerminal(stderr)) return;
  for (const Path& trace : traces) {
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(trace, error);
    total_ += error ? 0 : size;
  }
}

ProgressLine::~ProgressLine() {
  if (shown_) std::fputs("\r\x1b[K", stderr);
}

std::function<void(uint64_t)> ProgressLine::Callback() {
  if (total_ == 0) return {};
  return [this](uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    done_ += bytes;
    const auto now = std::chrono::steady_clock::now();
    if (now < next_) return;
    next_ = now + kRedrawInterval;
    shown_ = true;
    std::fputs(
        fmt::format("\rvramtrace: reading, {}%", std::min<uint64_t>(100 * done_ / total_, 99))
            .c_str(),
        stderr);
  };
}

}  // namespace vramtrace

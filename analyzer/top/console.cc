#include "top/console.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

namespace vramtrace::top {
namespace {

constexpr std::array kEndingSignals = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

volatile std::sig_atomic_t ending_signal = 0;
volatile std::sig_atomic_t asked_to_stop = 0;

void Note(int number) {
  if (number == SIGTSTP) {
    asked_to_stop = 1;
  } else if (number != SIGWINCH) {
    ending_signal = number;
  }
}

void Send(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

}  // namespace

Console::Console() {
  for (const int number : kEndingSignals) std::signal(number, Note);
  std::signal(SIGWINCH, Note);
  Enter();
}

Console::~Console() {
  Leave();
  for (const int number : kEndingSignals) std::signal(number, SIG_DFL);
  if (ending_signal != 0) std::raise(ending_signal);
}

void Console::Enter() {
  std::signal(SIGTSTP, Note);
  if (termios modes{}; tcgetattr(STDIN_FILENO, &modes) == 0) {
    modes_ = modes;
    modes.c_lflag &= ~(ICANON | ECHO);
    modes.c_cc[VMIN] = 1;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  }
  // The other screen, with no cursor, and no wrapping of a line that has wide characters.
  Send("\x1b[?1049h\x1b[?25l\x1b[?7l");
}

void Console::Leave() {
  Send("\x1b[?7h\x1b[?25h\x1b[H\x1b[J\x1b[?1049l");
  if (modes_) tcsetattr(STDIN_FILENO, TCSANOW, &*modes_);
  std::signal(SIGTSTP, SIG_DFL);
}

std::pair<size_t, size_t> Console::Size() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) {
    return {80, 24};
  }
  return {size.ws_col, size.ws_row};
}

void Console::Show(const std::vector<std::string>& lines) {
  std::string text;
  for (size_t i = 0; i < lines.size(); ++i) {
    text += fmt::format("\x1b[{};1H\x1b[K{}", i + 1, lines[i]);
  }
  Send(text);
}

std::optional<std::string> Console::WaitForKeys(std::chrono::milliseconds longest) {
  pollfd input{.fd = modes_ ? STDIN_FILENO : -1, .events = POLLIN, .revents = 0};
  const bool has_input = poll(&input, 1, static_cast<int>(longest.count())) > 0;
  if (ending_signal != 0) return std::nullopt;
  if (asked_to_stop != 0) {
    asked_to_stop = 0;
    Leave();
    std::raise(SIGTSTP);
    Enter();
    return "";
  }
  if (!has_input) return "";
  std::array<char, 64> keys{};
  const ssize_t count = read(STDIN_FILENO, keys.data(), keys.size());
  if (count <= 0) return std::nullopt;  // The terminal has hung up.
  return std::string(keys.data(), count);
}

}  // namespace vramtrace::top

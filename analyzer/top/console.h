// Takes the terminal over, and gives it back as it was: also on a signal, and around Ctrl-Z.
#pragma once

#include <termios.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace vramtrace::top {

// There can be only one at a time.
class Console {
 public:
  Console();
  ~Console();  // Raises the signal that asked it to end, if one did.
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  // Columns and rows.
  static std::pair<size_t, size_t> Size();

  static void Show(const std::vector<std::string>& lines);

  // Returns early for keys, a resize or a signal. Empty once it is time to end.
  std::optional<std::string> WaitForKeys(std::chrono::milliseconds longest);

 private:
  void Enter();
  void Leave();

  std::optional<termios> modes_;  // Of standard input, if that is a terminal.
};

}  // namespace vramtrace::top

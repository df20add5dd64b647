#include "base/coprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "base/argument_list.h"
#include "base/error.h"
#include "base/retry.h"

extern "C" char** environ;

namespace vramtrace {
namespace {

constexpr time_t kTimeoutSeconds = 30;

File NewTerminal() {
  File terminal("a terminal", posix_openpt(O_RDWR | O_NOCTTY), nullptr);
  const int descriptor = terminal.descriptor();
  if (descriptor >= FD_SETSIZE) throw Error("too many files are open");
  if (descriptor < 0 || fcntl(descriptor, F_SETFD, FD_CLOEXEC) != 0 || grantpt(descriptor) != 0 ||
      unlockpt(descriptor) != 0) {
    throw SystemError("open", "a terminal");
  }
  return terminal;
}

// Opens the program's end of the terminal, in raw mode, so that nothing is echoed or translated.
File OtherEndOf(const File& terminal) {
  File end(ptsname(terminal.descriptor()), O_RDWR | O_NOCTTY);
  termios settings{};
  tcgetattr(end.descriptor(), &settings);
  cfmakeraw(&settings);
  tcsetattr(end.descriptor(), TCSANOW, &settings);
  fcntl(end.descriptor(), F_SETFL, 0);
  return end;
}

}  // namespace

Coprocess::Coprocess(const std::vector<std::string>& command) : terminal_(NewTerminal()) {
  const File end = OtherEndOf(terminal_);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, end.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, end.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  // The program gets a process group of its own, so that the user's Ctrl-C does not reach it.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawnp(&pid_, command.front().c_str(), &files, &attributes,
                                 ArgumentPointers(command).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  errno = error;
  if (error != 0) throw SystemError("run", command.front());
}

Coprocess::~Coprocess() {
  kill(pid_, SIGKILL);
  // On macOS, a process cannot finish dying while its terminal has output that is unread.
  terminal_ = File({}, -1, nullptr);
  Uninterrupted([this] { return waitpid(pid_, nullptr, 0); });
}

std::string Coprocess::ReadLine() {
  const int descriptor = terminal_.descriptor();
  while (unread_.find('\n') == std::string::npos) {
    // This uses select, because poll does not work on a terminal on macOS.
    const int ready = Uninterrupted([descriptor] {
      fd_set readable;
      FD_ZERO(&readable);
      FD_SET(descriptor, &readable);
      timeval timeout{.tv_sec = kTimeoutSeconds, .tv_usec = 0};
      return select(descriptor + 1, &readable, nullptr, nullptr, &timeout);
    });
    std::array<char, 4096> block{};
    const ssize_t count = ready > 0 ? read(descriptor, block.data(), block.size()) : 0;
    if (count <= 0) throw Error("it has stopped answering");
    unread_.append(block.data(), static_cast<size_t>(count));
  }
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  return line;
}

}  // namespace vramtrace

#include "collect/child.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/argument_list.h"
#include "base/retry.h"
#include "collect/signals.h"

namespace vramtrace {
namespace {

constexpr int kNotFoundStatus = 127;
constexpr int kNotExecutableStatus = 126;

std::string Explain(const std::string& command, int cause) {
  if (cause != ENOENT) return std::generic_category().message(cause);
  if (access(command.c_str(), F_OK) != 0) return "command not found";
  if (command.find('/') == std::string::npos) return "command not found; try ./" + command;
  return "its interpreter is missing";
}

}  // namespace

LaunchError::LaunchError(const std::string& command, int cause)
    : Error("cannot run {}: {}", command, Explain(command, cause)),
      exit_status_(cause == ENOENT ? kNotFoundStatus : kNotExecutableStatus) {}

Child::Child(const std::vector<std::string>& command,
             const std::vector<std::string>& more_environment) {
  const std::vector<char*> arguments = Pointers(command);
  std::array<int, 2> failure{};
  if (pipe(failure.data()) != 0) throw SystemError("start", command.front());
  for (const int end : failure) fcntl(end, F_SETFD, FD_CLOEXEC);

  sigemptyset(&awaited_);
  for (const int number :
       {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGXFSZ}) {
    sigaddset(&awaited_, number);
  }
  sigset_t mask_before;
  sigprocmask(SIG_BLOCK, &awaited_, &mask_before);
  // If SIGCHLD were ignored, the program's status would be thrown away.
  const auto child_handler_before = std::signal(SIGCHLD, SIG_DFL);

  pid_ = fork();
  if (pid_ < 0) throw SystemError("start", command.front());
  if (pid_ == 0) {
    for (const std::string& variable : more_environment)
      putenv(const_cast<char*>(variable.c_str()));
    std::signal(SIGCHLD, child_handler_before);
    sigprocmask(SIG_SETMASK, &mask_before, nullptr);
    execvp(arguments.front(), arguments.data());
    [[maybe_unused]] const ssize_t written = write(failure[1], &errno, sizeof(errno));
    _exit(kNotFoundStatus);
  }
  close(failure[1]);
  int cause = 0;
  const bool failed = Uninterrupted([&] { return read(failure[0], &cause, sizeof(cause)); }) > 0;
  close(failure[0]);
  if (failed) {
    waitpid(pid_, nullptr, 0);
    throw LaunchError(command.front(), cause);
  }
}

void Child::Wait(std::chrono::milliseconds pause) {
  const timespec timeout{.tv_sec = pause.count() / 1000,
                         .tv_nsec = pause.count() % 1000 * 1'000'000};
  const std::optional<TakenSignal> taken = TakeSignal(awaited_, timeout);
  if (status_) return;
  if (!taken || taken->number == SIGCHLD) {
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG) == pid_) status_ = status;
    return;
  }
  // The terminal signals the program itself, though a hang-up goes to the session's leader alone.
  const auto [number, sender, from_terminal] = *taken;
  const bool has_it = from_terminal && (number != SIGHUP || getsid(0) != getpid());
  if (!has_it && sender != pid_ && sender != getpid()) kill(pid_, number);
}

int Child::ExitAlike() {
  while (!status_) Wait(std::chrono::seconds(1));
  const int status = *status_;
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  const int number = WTERMSIG(status);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(number, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(number);
  return 128 + number;  // PID 1 cannot signal itself.
}

}  // namespace vramtrace

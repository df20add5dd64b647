#include "collect/child.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace vramtrace {
namespace {

constexpr int kNotFoundStatus = 127;
constexpr int kNotExecutableStatus = 126;

std::vector<char*> Pointers(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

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
  if (pipe2(failure.data(), O_CLOEXEC) != 0) throw SystemError("start", command.front());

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
  const bool failed = TEMP_FAILURE_RETRY(read(failure[0], &cause, sizeof(cause))) > 0;
  close(failure[0]);
  if (failed) {
    waitpid(pid_, nullptr, 0);
    throw LaunchError(command.front(), cause);
  }
}

void Child::Wait(std::chrono::milliseconds pause) {
  const timespec timeout{.tv_sec = pause.count() / 1000,
                         .tv_nsec = pause.count() % 1000 * 1'000'000};
  siginfo_t info{};
  const int number = sigtimedwait(&awaited_, &info, &timeout);
  if (number <= 0 || status_) return;
  if (number == SIGCHLD) {
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG) == pid_) status_ = status;
    return;
  }
  // The terminal signals the program itself, though a hang-up goes to the session's leader alone.
  const bool from_terminal =
      info.si_code == SI_KERNEL && (number != SIGHUP || getsid(0) != getpid());
  if (!from_terminal && info.si_pid != pid_ && info.si_pid != getpid()) kill(pid_, number);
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

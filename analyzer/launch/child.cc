#include "launch/child.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/argument_list.h"
#include "base/retry.h"
#include "launch/signals.h"
#include "protocol/signal_receipt.h"
#include "trace/masking.h"

namespace vramtrace {
namespace {

constexpr int kNotFoundStatus = 127;
constexpr int kNotExecutableStatus = 126;

std::string Explain(const std::string& command, int cause) {
  const std::string masked = MaskedCommand(command);
  const bool exists = access(command.c_str(), F_OK) == 0;
  if (exists && command.ends_with(".py")) {
    return fmt::format(
        "{}; try: vramtrace python {}",
        cause == ENOENT ? "command not found" : std::generic_category().message(cause), masked);
  }
  if (cause != ENOENT && cause != ENAMETOOLONG) return std::generic_category().message(cause);
  if (exists) {
    return command.find('/') == std::string::npos ? "command not found; try ./" + masked
                                                  : "its interpreter is missing";
  }
  const size_t equals = command.find('=');
  const size_t space = command.find(' ');
  if (space == std::string::npos) {
    if (equals >= command.find('/')) return "command not found";
    return fmt::format("command not found; set the variable first: {} vramtrace ...", masked);
  }
  if (equals < space || command.find_first_of("|&;<>$") != std::string::npos) {
    return "command not found; for a shell's command line, write: vramtrace sh -c '...'";
  }
  return "command not found; leave out the quotes: vramtrace " + masked;
}

constexpr std::chrono::milliseconds kNoWait(0);

// All but our own faults.
sigset_t SignalsToRelay() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int number : {SIGKILL, SIGSTOP, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS}) {
    sigdelset(&signals, number);
  }
  return signals;
}

bool IsPending(int number) {
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, number) == 1;
}

bool HasTheTerminal() {
  const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (terminal < 0) return false;
  const bool in_foreground = tcgetpgrp(terminal) == getpgrp();
  close(terminal);
  return in_foreground;
}

void RaiseUnhandled(int number) {
  std::signal(number, SIG_DFL);
  std::raise(number);
}

// Lets a pending signal have its effect.
void Suffer(int number) {
  const sigset_t only = SignalSet({number});
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  pthread_sigmask(SIG_BLOCK, &only, nullptr);
}

}  // namespace

LaunchError::LaunchError(const std::string& command, int cause)
    : Error("cannot run {}: {}", MaskedCommand(command), Explain(command, cause)),
      exit_status_(cause == ENOENT ? kNotFoundStatus : kNotExecutableStatus) {}

Child::Child(const std::vector<std::string>& command,
             const std::vector<std::string>& more_environment) {
  const std::vector<char*> arguments = Pointers(command);
  // The program starts when it is told to, and answers if it cannot.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0)
    throw SystemError("start", command.front());
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  const int ours = ends[0];
  const int theirs = ends[1];

  awaited_ = SignalsToRelay();
  sigset_t mask_before;
  sigprocmask(SIG_BLOCK, &awaited_, &mask_before);
  // If SIGCHLD were ignored, the program's status would be thrown away.
  const auto child_handler_before = std::signal(SIGCHLD, SIG_DFL);

  pid_ = fork();
  if (pid_ < 0) throw SystemError("start", command.front());
  int cause = 0;
  if (pid_ == 0) {
    close(ours);
    Uninterrupted([&] { return read(theirs, &cause, 1); });
    for (const std::string& variable : more_environment)
      putenv(const_cast<char*>(variable.c_str()));
    std::signal(SIGCHLD, child_handler_before);
    sigprocmask(SIG_SETMASK, &mask_before, nullptr);
    execvp(arguments.front(), arguments.data());
    [[maybe_unused]] const ssize_t written = write(theirs, &errno, sizeof(errno));
    _exit(kNotFoundStatus);
  }
  close(theirs);
  // It must not have had a signal that the program has not, nor miss one that the program handles.
  witness_.emplace(awaited_);
  shutdown(ours, SHUT_WR);
  const bool failed = Uninterrupted([&] { return read(ours, &cause, sizeof(cause)); }) > 0;
  close(ours);
  if (failed) {
    waitpid(pid_, nullptr, 0);
    throw LaunchError(command.front(), cause);
  }
}

void Child::Wait(std::chrono::milliseconds pause) {
  if (const auto due = sweeps_.next_due()) {
    pause = std::clamp(std::chrono::ceil<std::chrono::milliseconds>(*due - Clock::now()), kNoWait,
                       pause);
  }
  // A flood of signals must not keep us from the rest.
  constexpr size_t kMostAtOnce = 64;
  std::vector<TakenSignal> taken;
  for (; taken.size() < kMostAtOnce; pause = kNoWait) {
    const std::optional<TakenSignal> signal = TakeSignal(awaited_, pause);
    if (!signal) break;
    taken.push_back(*signal);
  }
  // First, so that a continue of the program's does not undo a request to stop that followed it.
  Reap();
  for (const TakenSignal& signal : taken) Note(signal);
  if (witness_) {
    for (const TakenSignal& signal : witness_->TakeSignals()) {
      sweeps_.Add(signal, SignalSweeps::kWitness, Clock::now());
    }
  }
  PassOnThoseDue(Clock::now());
  // Whoever stops the program alone may continue it alone, and then nobody would wake us. But a
  // shell must get its terminal back.
  if (stopped_by_ != 0 && (asked_to_stop_ || HasTheTerminal())) {
    PassOnThoseDue(Clock::now() + SignalSweeps::kLongestGap);
    StopAlike(Stops(stopped_by_) ? stopped_by_ : SIGTSTP);
  }
}

// As a container's first process, we are given every orphan.
void Child::Reap() {
  const bool adopts = getpid() == 1;
  int status = 0;
  for (pid_t changed = 0;
       (adopts || !status_) &&
       (changed = waitpid(adopts ? -1 : pid_, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
    if (changed != pid_ || status_) continue;
    stopped_by_ = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
    if (WIFCONTINUED(status)) asked_to_stop_ = false;
    if (WIFEXITED(status) || WIFSIGNALED(status)) status_ = status;
  }
  if (status_) witness_.reset();
}

void Child::Note(const TakenSignal& signal) {
  const auto [number, sender, value] = signal;
  if (const int received = value ? protocol::SignalOfReceipt(value->sival_int) : 0) {
    // As a container's first process, we also get the receipts of orphans.
    if (sender == pid_) sweeps_.Add({received, pid_}, SignalSweeps::kProgram, Clock::now());
    return;
  }
  if (Stops(number) || number == SIGCONT) asked_to_stop_ = Stops(number);
  const bool about_us =
      number == SIGCHLD || sender == getpid() || (number == SIGXCPU && sender == 0);
  if (!about_us) sweeps_.Add(signal, SignalSweeps::kLauncher, Clock::now());
}

// A program that has made a group of its own would, without us, have been leading this one.
void Child::PassOnThoseDue(Clock::time_point now) {
  if (status_) return;
  for (const TakenSignal& signal : sweeps_.TakeDue(now, getpgid(pid_) == getpgrp())) {
    if (signal.sender != pid_) PassOn(signal, pid_);
  }
}

// The signal is blocked, so a SIGCONT that comes after the last look still discards it.
void Child::StopAlike(int number) {
  if (IsPending(SIGCONT)) return;
  RaiseUnhandled(number);
  Reap();
  if (std::exchange(stopped_by_, 0) != 0) {
    Suffer(number);
  } else {
    TakeSignal(SignalSet({number}), kNoWait);
  }
  asked_to_stop_ = false;
}

int Child::shell_status() const {
  const int status = status_.value_or(0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int Child::ExitAlike() {
  while (!status_) Wait(std::chrono::seconds(1));
  const int status = *status_;
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  const int number = WTERMSIG(status);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  RaiseUnhandled(number);
  Suffer(number);
  return shell_status();  // PID 1 cannot signal itself.
}

}  // namespace vramtrace

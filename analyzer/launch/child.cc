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

// Every signal that can be blocked, except those that report a fault in the launcher itself.
sigset_t SignalsToForward() {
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

// Unblocks the signal for a moment, so that it takes effect if it is pending.
void DeliverIfPending(int number) {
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
  const std::vector<char*> arguments = ArgumentPointers(command);
  // The child waits on this socket before it calls exec, and sends errno back if exec fails.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0)
    throw SystemError("start", command.front());
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  const int ours = ends[0];
  const int theirs = ends[1];

  awaited_ = SignalsToForward();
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
  // The probe starts after the fork, so that it cannot get a group's signal that the child missed,
  // and before the exec, so that it cannot miss one that the program handles.
  probe_.emplace(awaited_);
  shutdown(ours, SHUT_WR);
  const bool failed = Uninterrupted([&] { return read(ours, &cause, sizeof(cause)); }) > 0;
  close(ours);
  if (failed) {
    waitpid(pid_, nullptr, 0);
    throw LaunchError(command.front(), cause);
  }
}

void Child::Wait(std::chrono::milliseconds pause) {
  if (const auto due = deduplicator_.next_due()) {
    pause = std::clamp(std::chrono::ceil<std::chrono::milliseconds>(*due - Clock::now()), kNoWait,
                       pause);
  }
  // The limit keeps a flood of signals from starving the launcher's other work.
  constexpr size_t kMaxSignalsAtOnce = 64;
  std::vector<TakenSignal> taken;
  for (; taken.size() < kMaxSignalsAtOnce; pause = kNoWait) {
    const std::optional<TakenSignal> signal = TakeSignal(awaited_, pause);
    if (!signal) break;
    taken.push_back(*signal);
  }
  // Reap comes before the signals are recorded. Otherwise, the news that the program has continued
  // would cancel a request to stop that came later.
  Reap();
  for (const TakenSignal& signal : taken) RecordSignal(signal);
  if (probe_) {
    for (const TakenSignal& signal : probe_->TakeSignals()) {
      deduplicator_.Add(signal, SignalDeduplicator::kProbe, Clock::now());
    }
  }
  ForwardDueSignals(Clock::now());
  // The launcher does not always stop with the program: whoever stopped only the program may
  // continue only the program, and nobody would wake the launcher. It stops if it was asked to as
  // well, or if it is in the foreground, where the shell must get its terminal back.
  if (stopped_by_ != 0 && (asked_to_stop_ || HasTheTerminal())) {
    ForwardDueSignals(Clock::now() + SignalDeduplicator::kMaxGap);
    StopWithProgram(IsStopSignal(stopped_by_) ? stopped_by_ : SIGTSTP);
  }
}

// Notes whether the program has stopped, continued or ended. If the launcher is a container's PID
// 1, it inherits every orphan, and must reap those too.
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
  if (status_) probe_.reset();
}

void Child::RecordSignal(const TakenSignal& signal) {
  const auto [number, sender, value] = signal;
  if (const int received = value ? protocol::SignalOfReceipt(value->sival_int) : 0) {
    // As a container's PID 1, the launcher also gets receipts from orphans, which do not count.
    if (sender == pid_)
      deduplicator_.Add({received, pid_}, SignalDeduplicator::kProgram, Clock::now());
    return;
  }
  if (IsStopSignal(number) || number == SIGCONT) asked_to_stop_ = IsStopSignal(number);
  const bool about_us =
      number == SIGCHLD || sender == getpid() || (number == SIGXCPU && sender == 0);
  if (!about_us) deduplicator_.Add(signal, SignalDeduplicator::kLauncher, Clock::now());
}

// If the program has moved to a process group of its own, signals to the launcher's group are
// forwarded too. Without the launcher, the program would have led that group, and received them.
void Child::ForwardDueSignals(Clock::time_point now) {
  if (status_) return;
  for (const TakenSignal& signal : deduplicator_.TakeDue(now, getpgid(pid_) == getpgrp())) {
    if (signal.sender != pid_) ForwardSignal(signal, pid_);
  }
}

// Stops the launcher, unless the program has been continued meanwhile. The stop signal is raised
// while it is blocked, so a SIGCONT that arrives after the last check still discards it.
void Child::StopWithProgram(int number) {
  if (IsPending(SIGCONT)) return;
  RaiseUnhandled(number);
  Reap();
  if (std::exchange(stopped_by_, 0) != 0) {
    DeliverIfPending(number);
  } else {
    TakeSignal(SignalSet({number}), kNoWait);
  }
  asked_to_stop_ = false;
}

int Child::shell_status() const {
  const int status = status_.value_or(0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int Child::PropagateExit() {
  while (!status_) Wait(std::chrono::seconds(1));
  const int status = *status_;
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  const int number = WTERMSIG(status);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  RaiseUnhandled(number);
  DeliverIfPending(number);
  return shell_status();  // Reached as PID 1, which cannot kill itself with a signal.
}

}  // namespace vramtrace

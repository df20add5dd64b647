#include "launch/group_signal_probe.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "base/os.h"
#include "base/retry.h"

namespace vramtrace {
namespace {

// The probe's main loop. It keeps only the socket open, and exits when the launcher closes that. It
// answers each byte that it reads with its pending signals, followed by signal number 0.
[[noreturn]] void RunProbe(int socket, const sigset_t& signals) {
  dup2(socket, 0);
  os::CloseFrom(1);
  SetProcessName("signal-witness");
  for (char asked = 0; Uninterrupted([&] { return read(0, &asked, 1); }) == 1;) {
    TakenSignal taken{};
    do {
      taken = TakeSignal(signals, {}).value_or(TakenSignal{});
    } while (write(0, &taken, sizeof(taken)) > 0 && taken.number != 0);
  }
  _exit(0);
}

}  // namespace

GroupSignalProbe::GroupSignalProbe(const sigset_t& signals) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) return;
  pid_ = fork();
  if (pid_ == 0) {
    close(ends[0]);
    RunProbe(ends[1], signals);
  }
  close(ends[1]);
  // If the launcher began with a standard descriptor closed, the socket has that number, and would
  // be lost when the launcher redirects it. So it moves to a higher one.
  socket_ = fcntl(ends[0], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(ends[0]);
}

GroupSignalProbe::~GroupSignalProbe() {
  close(socket_);
  if (pid_ <= 0 || waitpid(pid_, nullptr, WNOHANG) != 0) return;
  kill(pid_, SIGKILL);
  Uninterrupted([this] { return waitpid(pid_, nullptr, 0); });
}

std::vector<TakenSignal> GroupSignalProbe::TakeSignals() const {
  std::vector<TakenSignal> signals;
  if (send(socket_, "?", 1, MSG_NOSIGNAL) != 1) return signals;
  for (TakenSignal signal{}; Read(signal) && signal.number != 0;) {
    if (signal.sender != getpid()) signals.push_back(signal);
  }
  return signals;
}

bool GroupSignalProbe::Read(TakenSignal& signal) const {
  constexpr int kRecheckMs = 50;
  pollfd answer{.fd = socket_, .events = POLLIN, .revents = 0};
  while (poll(&answer, 1, kRecheckMs) <= 0) {
    // If the whole group was stopped and only the launcher was continued, the probe must be woken.
    siginfo_t stop{};
    waitid(P_PID, static_cast<id_t>(pid_), &stop, WSTOPPED | WNOHANG);
    if (stop.si_pid != 0) kill(pid_, SIGCONT);
  }
  return recv(socket_, &signal, sizeof(signal), MSG_WAITALL) == sizeof(signal);
}

}  // namespace vramtrace

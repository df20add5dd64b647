#include "collect/signal_witness.h"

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

struct Question {
  int number;
  pid_t sender;
  std::chrono::milliseconds patience;
};

// It holds nothing open but the socket, and ends with the launcher.
[[noreturn]] void Testify(int socket) {
  dup2(socket, 0);
  os::CloseFrom(1);
  Rename("signal-witness");
  Question question{};
  while (Uninterrupted([&] { return read(0, &question, sizeof(question)); }) == sizeof(question)) {
    const auto taken = TakeSignal(SignalSet({question.number}), question.patience);
    const bool had_it = taken && taken->sender == question.sender;
    if (write(0, &had_it, sizeof(had_it)) < 0) break;
  }
  _exit(0);
}

}  // namespace

SignalWitness::SignalWitness() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) return;
  pid_ = fork();
  if (pid_ == 0) {
    close(ends[0]);
    Testify(ends[1]);
  }
  close(ends[1]);
  // The launcher replaces its standard descriptors, any of which may have been closed.
  socket_ = fcntl(ends[0], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(ends[0]);
}

SignalWitness::~SignalWitness() {
  close(socket_);
  if (pid_ <= 0 || waitpid(pid_, nullptr, WNOHANG) != 0) return;
  kill(pid_, SIGKILL);
  Uninterrupted([this] { return waitpid(pid_, nullptr, 0); });
}

bool SignalWitness::HasHad(const TakenSignal& signal, std::chrono::milliseconds patience) const {
  const Question question{signal.number, signal.sender, patience};
  if (send(socket_, &question, sizeof(question), MSG_NOSIGNAL) != sizeof(question)) return false;
  constexpr int kLookAgainMs = 50;
  pollfd answer{.fd = socket_, .events = POLLIN, .revents = 0};
  while (poll(&answer, 1, kLookAgainMs) <= 0) {
    // The whole group was stopped, and then the launcher alone continued.
    siginfo_t stop{};
    waitid(P_PID, static_cast<id_t>(pid_), &stop, WSTOPPED | WNOHANG);
    if (stop.si_pid != 0) kill(pid_, SIGCONT);
  }
  bool had_it = false;
  return read(socket_, &had_it, sizeof(had_it)) > 0 && had_it;
}

}  // namespace vramtrace

#include "launch/summary_printer.h"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

#include "analysis/incremental.h"
#include "base/os.h"
#include "base/retry.h"
#include "format/terminal.h"
#include "views/summary.h"

namespace vramtrace {
namespace {

constexpr std::chrono::seconds kCheckInterval(1);
constexpr int kPauseMs = 100;

// Returns whether the launcher asks for the summary, rather than hanging up.
bool ReadUntilCalled(IncrementalAnalysis& incremental) {
  pollfd call{.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
  for (bool busy = true; poll(&call, 1, busy ? 0 : kPauseMs) <= 0;) busy = incremental.Advance();
  char byte = 0;
  return read(STDIN_FILENO, &byte, 1) == 1;
}

// Lets the user interrupt the printing. Signals that are already pending were meant for the
// program, so each is discarded first, by ignoring it for a moment.
void BecomeInterruptible() {
  sigset_t ending;
  sigemptyset(&ending);
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP}) {
    std::signal(number, std::signal(number, SIG_IGN));
    sigaddset(&ending, number);
  }
  sigprocmask(SIG_UNBLOCK, &ending, nullptr);
}

void PrintWhenCalled(const Path& run) {
  Selection selection;
  selection.user_code = UserCode::FromEnvironment();
  IncrementalAnalysis incremental(run, selection);
  if (!ReadUntilCalled(incremental)) return;
  BecomeInterruptible();
  std::error_code no_directory;
  const Path nearby = run.lexically_proximate(std::filesystem::current_path(no_directory));
  const Run found = FindRun(nearby.native().starts_with("..") ? run : nearby);
  std::fputs(
      FormatSummary(Analyze(found, selection, ShowProgress, &incremental), Style(stderr)).c_str(),
      stderr);
}

}  // namespace

void SummaryPrinter::Start() {
  printer_ = -1;
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) return;
  socket_.emplace("the summary's printer", ends[0], nullptr);
  const File theirs("the launcher", ends[1], nullptr);
  printer_ = fork();
  if (printer_ != 0) return;
  close(ends[0]);
  dup2(theirs.descriptor(), STDIN_FILENO);
  os::CloseFrom(STDERR_FILENO + 1);
  try {
    PrintWhenCalled(run_.path());
  } catch (const std::exception& error) {
    spdlog::warn("{}", error.what());
  }
  _exit(0);
}

// If a job has several launchers, none starts early. It is not yet known which of them will print,
// and each would read every trace.
void SummaryPrinter::Poll() {
  const auto now = std::chrono::steady_clock::now();
  if (socket_ || now < next_check_) return;
  next_check_ = now + kCheckInterval;
  if (!run_.HasOtherLaunchers()) {
    if (IncrementalAnalysis::IsWorthIt(run_.path())) Start();
  } else {
    next_check_ = decltype(next_check_)::max();
  }
}

void SummaryPrinter::Print() {
  if (printer_ < 0 || waitpid(printer_, nullptr, WNOHANG) != 0) Start();
  int status = -1;
  if (printer_ > 0 && socket_ && write(socket_->descriptor(), "", 1) == 1) {
    kill(printer_, SIGCONT);  // It may have been stopped with the job, and not continued with it.
    Uninterrupted([&] { return waitpid(printer_, &status, 0); });
  }
  if (status != 0) {
    spdlog::warn("no summary; get it with: vramtrace summary {}", run_.path().native());
  }
}

}  // namespace vramtrace

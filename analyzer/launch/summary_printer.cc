#include "launch/summary_printer.h"

#include <spdlog/spdlog.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "base/os.h"
#include "base/retry.h"
#include "format/terminal.h"
#include "views/summary.h"

namespace vramtrace {
namespace {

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

void Print(const Path& run) {
  std::error_code no_directory;
  const Path nearby = run.lexically_proximate(std::filesystem::current_path(no_directory));
  const Run found = FindRun(nearby.native().starts_with("..") ? run : nearby);
  const Analysis analysis =
      Analyze(found, {.user_code = UserCode::FromEnvironment()}, ShowProgress);
  std::fputs(FormatSummary(analysis, Style(stderr)).c_str(), stderr);
}

}  // namespace

void PrintSummary(const Path& run) {
  const pid_t printer = fork();
  if (printer == 0) {
    os::CloseFrom(STDERR_FILENO + 1);
    BecomeInterruptible();
    try {
      Print(run);
    } catch (const std::exception& error) {
      spdlog::warn("{}", error.what());
    }
    _exit(0);
  }
  int status = -1;
  if (printer > 0) Uninterrupted([&] { return waitpid(printer, &status, 0); });
  if (status != 0) spdlog::warn("no summary; get it with: vramtrace summary {}", run.native());
}

}  // namespace vramtrace

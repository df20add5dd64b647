#include "cli/run_command.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "base/retry.h"
#include "cli/collect_command.h"
#include "cli/collector_watch.h"
#include "cli/injection.h"
#include "cli/installation.h"
#include "cli/job_run.h"
#include "cli/open_mpi.h"
#include "collect/child.h"
#include "protocol/run_folder.h"
#include "views/summary.h"
#include "views/terminal.h"

namespace vramtrace {
namespace {

using protocol::Setting;

constexpr std::chrono::milliseconds kTendingInterval(100);
constexpr std::chrono::milliseconds kSettlingInterval(1);

void NameRunTo(Injection& injection, const Path& run) {
  injection.variables.insert(
      injection.variables.begin(),
      {fmt::format("{}={}", protocol::kOutVariable, run.parent_path().native()),
       fmt::format("{}={}", protocol::kRunVariable, run.native()),
       fmt::format("{}={}", protocol::kLaunchedVariable, protocol::ThisHost().data())});
  unsetenv(protocol::kSeatVariable);
}

void CheckSettings() {
  for (const char* variable : {protocol::kRingSizeVariable, protocol::kMaxBacklogVariable}) {
    const char* text = Setting(variable);
    if (text != nullptr && protocol::ParseSize(text) == 0) {
      throw Error("{} is '{}', which is not a size such as 64K or 4GiB", variable, text);
    }
  }
  for (const char* variable : {protocol::kRingDirVariable, protocol::kDebugDirVariable}) {
    if (const char* folder = Setting(variable)) {
      setenv(variable, std::filesystem::absolute(folder).c_str(), 1);
    }
  }
}

void PrintSummary(const Path& run) {
  std::error_code no_directory;
  const Path nearby = run.lexically_proximate(std::filesystem::current_path(no_directory));
  Selection selection;
  selection.user_code = UserCode::FromEnvironment();
  const Run found = FindRun(nearby.native().starts_with("..") ? run : nearby);
  std::fputs(Colour(FormatSummary(Analyze(found, selection)), stderr).c_str(), stderr);
}

// In a process of its own, which can crash, run out of memory or be interrupted without changing
// the status that we exit with.
void PrintSummaryApart(const Path& run) {
  const pid_t printer = fork();
  if (printer == 0) {
    sigset_t ending;
    sigemptyset(&ending);
    for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP}) sigaddset(&ending, number);
    sigprocmask(SIG_UNBLOCK, &ending, nullptr);
    try {
      PrintSummary(run);
    } catch (const std::exception& error) {
      spdlog::warn("{}", error.what());
    }
    _exit(0);
  }
  int status = -1;
  if (printer > 0) Uninterrupted([&] { return waitpid(printer, &status, 0); });
  if (status != 0) spdlog::warn("no summary; get it with: vramtrace summary {}", run.native());
}

// Once the program is over, Ctrl-C is meant for us.
bool IsInterrupted() {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGINT) == 1 || sigismember(&pending, SIGQUIT) == 1;
}

bool Pause() {
  std::this_thread::sleep_for(kSettlingInterval);
  return !IsInterrupted();
}

void Accompany(Child& child, const JobRun& run, CollectorWatch& watch, const Injection& injection) {
  while (!child.status()) {
    watch.Tend();
    child.Wait(kTendingInterval);
  }
  watch.CallLast();
  while (!watch.IsSettled(false) && Pause()) {
  }
  // Only now, so that the last launcher of a job finds every host's traces complete.
  while (run.Leave() && !watch.IsSettled(true) && Pause()) {
  }
  CheckInjection(run.path(), injection);
  if (!IsInterrupted() && run.ShouldSummarize(child.status() != 0)) PrintSummaryApart(run.path());
}

}  // namespace

int RunCommand(const std::vector<std::string>& command) {
  CheckSettings();
  const Path shim = InstalledShim();
  const JobRun run(command);
  CollectorWatch watch(run.path());
  std::optional<Child> child;
  Injection injection{command, {}};
  try {
    if (!run.path().empty()) {
      watch.Begin();
      injection = Inject(shim, run.path(), command);
      NameRunTo(injection, run.path());
      ReachOtherHosts(injection);
    }
    child.emplace(injection.command, injection.variables);
  } catch (const Error&) {
    watch.Cancel();
    run.Discard();
    throw;
  }
  StayOffTheNetwork();
  // The other ends of a pipeline must see the program close these, as if we were not there.
  const File nowhere("/dev/null", O_RDWR);
  dup2(nowhere.descriptor(), STDIN_FILENO);
  dup2(nowhere.descriptor(), STDOUT_FILENO);

  // Whatever goes wrong here, the program runs to its end and its status is ours.
  try {
    if (!run.path().empty()) Accompany(*child, run, watch, injection);
  } catch (const std::exception& error) {
    spdlog::warn("{}", error.what());
  }
  return child->ExitAlike();
}

}  // namespace vramtrace

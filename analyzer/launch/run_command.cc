#include "launch/run_command.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <thread>

#include "collect/collect_command.h"
#include "host/run_folder.h"
#include "launch/child.h"
#include "launch/collector_watch.h"
#include "launch/injection.h"
#include "launch/installation.h"
#include "launch/job_run.h"
#include "launch/open_mpi.h"
#include "launch/summary_printer.h"
#include "run/find_runs.h"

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
       fmt::format("{}={}", protocol::kLaunchedVariable, protocol::ThisHost().data()),
       fmt::format("{}={}", protocol::kLauncherVariable, getpid())});
  unsetenv(protocol::kJobIdentityVariable);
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

// Then that process's trace has the command's status.
bool HoldsOnly(const Path& run, pid_t pid) {
  const std::vector<Path> traces = ListBySuffix(run, protocol::kTraceSuffix);
  return traces.size() == 1 && traces.front().stem() == fmt::format("pid{}", pid);
}

void Accompany(Child& child, const JobRun& run, CollectorWatch& watch, const Injection& injection,
               Summary summary) {
  SummaryPrinter printer(run);
  while (!child.status()) {
    watch.Tend();
    if (summary == Summary::kPrint) printer.Tend();
    child.Wait(kTendingInterval);
  }
  const int status = child.shell_status();
  if (status != 0) protocol::NoteCommandsStatus(run.path().c_str(), status);
  watch.CallLast();
  while (!watch.IsSettled(false) && Pause()) {
  }
  if (status == 0 && !HoldsOnly(run.path(), child.pid())) {
    protocol::NoteCommandsStatus(run.path().c_str(), status);
  }
  // Only now, so that the last launcher of a job finds every host's traces complete.
  while (run.Leave() && !watch.IsSettled(true) && Pause()) {
  }
  CheckInjection(run.path(), injection);
  if (summary == Summary::kOmit || IsInterrupted()) return;
  if (run.ShouldSummarize(child.status() != 0)) printer.Print();
}

}  // namespace

int RunCommand(const std::vector<std::string>& command, Summary summary) {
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
    if (!run.path().empty()) Accompany(*child, run, watch, injection, summary);
  } catch (const std::exception& error) {
    spdlog::warn("{}", error.what());
  }
  return child->ExitAlike();
}

}  // namespace vramtrace

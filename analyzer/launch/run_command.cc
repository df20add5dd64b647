#include "launch/run_command.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <thread>

#include "collect/collect_command.h"
#include "host/run_folder.h"
#include "launch/child.h"
#include "launch/collector_supervisor.h"
#include "launch/injection.h"
#include "launch/installation.h"
#include "launch/job_run.h"
#include "launch/open_mpi.h"
#include "launch/summary_printer.h"
#include "run/find_runs.h"

namespace vramtrace {
namespace {

using protocol::Setting;

constexpr std::chrono::milliseconds kPollInterval(100);
constexpr std::chrono::milliseconds kShutdownPollInterval(1);

void AddRunVariables(Injection& injection, const Path& run) {
  injection.variables.insert(
      injection.variables.begin(),
      {fmt::format("{}={}", protocol::kOutVariable, run.parent_path().native()),
       fmt::format("{}={}", protocol::kRunVariable, run.native()),
       fmt::format("{}={}", protocol::kLaunchedVariable, protocol::ThisHost().data()),
       fmt::format("{}={}", protocol::kLauncherVariable, getpid())});
  unsetenv(protocol::kJobIdentityVariable);
}

void CheckSettings() {
  for (const char* variable :
       {protocol::kRingSizeVariable, protocol::kMaxBacklogVariable, protocol::kMaxSizeVariable}) {
    const char* text = Setting(variable);
    if (text != nullptr && protocol::ParseSize(text) == 0) {
      throw Error("{} is '{}', which is not a size such as 64K or 4GiB", variable, text);
    }
  }
  if (const char* text = Setting(protocol::kMaxSizeVariable);
      text != nullptr && protocol::ParseSize(text) < protocol::kSmallestMaxSize)
    throw Error("{} is '{}', but a run needs at least {}MiB", protocol::kMaxSizeVariable, text,
                protocol::kSmallestMaxSize >> 20);
  if (const char* text = Setting(protocol::kKeeperTimeVariable);
      text != nullptr && protocol::ParseSeconds(text) == 0)
    throw Error("{} is '{}', which is not a whole number of seconds from 1 to 3600",
                protocol::kKeeperTimeVariable, text);
  for (const char* variable : {protocol::kRingDirVariable, protocol::kDebugDirVariable}) {
    if (const char* folder = Setting(variable)) {
      setenv(variable, std::filesystem::absolute(folder).c_str(), 1);
    }
  }
}

// Once the program has ended, Ctrl-C means that the launcher should stop waiting.
bool IsInterrupted() {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGINT) == 1 || sigismember(&pending, SIGQUIT) == 1;
}

bool PauseUnlessInterrupted() {
  std::this_thread::sleep_for(kShutdownPollInterval);
  return !IsInterrupted();
}

// If the run's only trace is that of the command's own process, it holds the command's exit status,
// and a success needs no file to record it.
bool HasOnlyTraceOf(const Path& run, pid_t pid) {
  const std::vector<Path> traces = ListBySuffix(run, protocol::kTraceSuffix);
  return traces.size() == 1 && traces.front().stem() == fmt::format("pid{}", pid);
}

void Supervise(Child& child, const JobRun& run, CollectorSupervisor& collectors,
               const Injection& injection, Summary summary) {
  while (!child.status()) {
    collectors.Poll();
    child.Wait(kPollInterval);
  }
  const int status = child.shell_status();
  if (status != 0) protocol::NoteCommandsStatus(run.path().c_str(), status);
  collectors.BeginShutdown();
  while (!collectors.IsFinished(/*wait_for_removal=*/false) && PauseUnlessInterrupted()) {
  }
  if (status == 0 && !HasOnlyTraceOf(run.path(), child.pid())) {
    protocol::NoteCommandsStatus(run.path().c_str(), status);
  }
  // A launcher marks itself finished only after its host's traces are complete, so that the job's
  // last launcher finds all of them complete. That one also waits for its ring folders to be
  // removed.
  while (run.MarkFinished() && !collectors.IsFinished(/*wait_for_removal=*/true) &&
         PauseUnlessInterrupted()) {
  }
  CheckInjection(run.path(), injection);
  if (summary == Summary::kOmit || IsInterrupted()) return;
  if (run.ShouldSummarize(child.status() != 0)) PrintSummary(run.path());
}

}  // namespace

int RunCommand(const std::vector<std::string>& command, Summary summary) {
  CheckSettings();
  const Path shim = InstalledShim();
  const JobRun run(command);
  CollectorSupervisor collectors(run.path());
  std::optional<Child> child;
  Injection injection{command, {}};
  try {
    if (!run.path().empty()) {
      collectors.Begin();
      injection = Inject(shim, run.path(), command);
      AddRunVariables(injection, run.path());
      ReachOtherHosts(injection);
    }
    child.emplace(injection.command, injection.variables);
  } catch (const Error&) {
    collectors.Cancel();
    run.Discard();
    throw;
  }
  StayOffTheNetwork();
  // The launcher gives up its copies of stdin and stdout, so that the other commands of a pipeline
  // notice when the program closes them.
  const File nowhere("/dev/null", O_RDWR);
  dup2(nowhere.descriptor(), STDIN_FILENO);
  dup2(nowhere.descriptor(), STDOUT_FILENO);

  // Whatever goes wrong here, the program runs to its end, and the launcher exits with its status.
  try {
    if (!run.path().empty()) Supervise(*child, run, collectors, injection, summary);
  } catch (const std::exception& error) {
    spdlog::warn("{}", error.what());
  }
  return child->PropagateExit();
}

}  // namespace vramtrace

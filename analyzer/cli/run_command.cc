#include "cli/run_command.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <cstdio>

#include "cli/collect_command.h"
#include "cli/injection.h"
#include "collect/child.h"
#include "collect/collector.h"
#include "protocol/mapped_path.h"
#include "protocol/run_folder.h"
#include "views/live_logs.h"
#include "views/summary.h"

namespace vramtrace {
namespace {

using protocol::Setting;

Path FindShim() {
  protocol::PathBuffer self{};
  if (!protocol::FindMappedPath(reinterpret_cast<uintptr_t>(&FindShim), self)) {
    throw Error("cannot tell where vramtrace is installed: /proc is not mounted");
  }
  Path shim = Path(self.data()).parent_path().parent_path() / "lib" / ShimFileName();
  if (access(shim.c_str(), R_OK) != 0) throw SystemError("read", shim.native());
  return shim;
}

void NameRunTo(Injection& injection, const Path& run) {
  injection.variables.insert(
      injection.variables.begin(),
      {fmt::format("{}={}", protocol::kOutVariable, run.parent_path().native()),
       fmt::format("{}={}", protocol::kRunVariable, run.native()),
       fmt::format("{}=1", protocol::kLaunchedVariable)});
}

void CheckSettings() {
  for (const char* variable : {protocol::kRingSizeVariable, protocol::kMaxBacklogVariable}) {
    const char* text = Setting(variable);
    if (text != nullptr && protocol::ParseSize(text) == 0) {
      throw Error("{} is '{}', which is not a size such as 64K or 4GiB", variable, text);
    }
  }
  if (const char* folder = Setting(protocol::kRingDirVariable)) {
    setenv(protocol::kRingDirVariable, std::filesystem::absolute(folder).c_str(), 1);
  }
}

Path CreateRun() {
  const char* chosen = Setting(protocol::kOutVariable);
  const Path out = chosen != nullptr ? chosen : protocol::kDefaultOut;
  // Appending "" and taking the parent drops a trailing slash.
  const Path absolute = (std::filesystem::absolute(out) / "").parent_path();
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  protocol::PathBuffer run{};
  if (!protocol::NameRun(run, absolute.c_str(), now) || !protocol::CreateRunFolder(run)) {
    throw SystemError("create a run in", out.native());
  }
  return run.data();
}

// Returns whether processes that the command left behind are still recording.
bool Collect(const CollectorSeat& seat, Child& child) {
  LiveLogs logs(UserCode::FromEnvironment());
  Collector collector(seat, logs);
  while (!collector.has_left()) {
    const bool over = child.status().has_value();
    if (over && collector.OnlyLiveProcessesRemain()) {
      collector.Flush();
      return true;
    }
    child.Wait(collector.Step(over));
  }
  return false;
}

void PrintSummary(const Path& run) {
  const Path nearby = run.lexically_proximate(std::filesystem::current_path());
  Selection selection;
  selection.user_code = UserCode::FromEnvironment();
  const Run found = FindRun(nearby.native().starts_with("..") ? run : nearby);
  std::fputs(FormatSummary(Analyze(found, selection)).c_str(), stderr);
}

}  // namespace

int RunCommand(const std::vector<std::string>& command) {
  CheckSettings();
  const Path shim = FindShim();
  const Path run = CreateRun();
  std::optional<CollectorSeat> seat;
  std::optional<Child> child;
  Injection injection;
  try {
    seat = CollectorSeat::Take(run, false);
    injection = Inject(shim, run, command);
    NameRunTo(injection, run);
    child.emplace(injection.command, injection.variables);
  } catch (const Error&) {
    if (seat) rmdir(seat->folder.path().c_str());
    std::filesystem::remove_all(run);
    throw;
  }
  StayOffTheNetwork();
  // The other ends of a pipeline must see the program close these, as if we were not there.
  const File nowhere("/dev/null", O_RDWR);
  dup2(nowhere.descriptor(), STDIN_FILENO);
  dup2(nowhere.descriptor(), STDOUT_FILENO);

  // Whatever goes wrong here, the program runs to its end and its status is ours.
  try {
    const bool more_to_collect = Collect(*seat, *child);
    if (more_to_collect) CollectInBackground(*seat);
    seat.reset();
    CheckInjection(run, injection);
    PrintSummary(run);
  } catch (const std::exception& error) {
    spdlog::warn("{}", error.what());
  }
  seat.reset();
  return child->ExitAlike();
}

}  // namespace vramtrace

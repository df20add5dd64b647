#include "launch/run_options.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <array>
#include <cstdlib>
#include <optional>
#include <string>

#include "base/error.h"
#include "command/view_options.h"
#include "host/settings.h"
#include "launch/run_command.h"
#include "trace/masking.h"

namespace vramtrace {
namespace {

struct RunOption {
  const char* name;
  const char* type;  // Null for a switch.
  const char* variable;
  const char* help;
};

constexpr auto kRunOptions = std::to_array<RunOption>({
    {"-o,--out", "DIR", protocol::kOutVariable, "Where runs go; default vramtrace-runs"},
    {"--max-size", "SIZE", protocol::kMaxSizeVariable,
     "Drop old events beyond this size; default 16GiB"},
    {"--ring-dir", "DIR", protocol::kRingDirVariable, "Node-local storage for the rings"},
    {"--ring-size", "SIZE", protocol::kRingSizeVariable, "The size of one ring; default 4MiB"},
    {"--max-backlog", "SIZE", protocol::kMaxBacklogVariable,
     "Drop events beyond this much in rings; default 4GiB"},
    {"--job", "NAME", protocol::kJobVariable,
     "Share a run with the other ranks or hosts that give this name"},
    {"--debug-dir", "DIR", protocol::kDebugDirVariable, "Look for separate debug files here too"},
    {"--native", nullptr, protocol::kNativeVariable, "Native stacks for tensors too"},
    {"--ops", nullptr, protocol::kOpsVariable,
     "PyTorch's operators, and the forward line of backward blocks"},
    {"--no-keepers", nullptr, protocol::kNoKeepersVariable,
     "Never pause to find what keeps a tensor"},
    {"--keeper-time", "SECONDS", protocol::kKeeperTimeVariable,
     "The longest pause to find that; default 1"},
    {"--no-ranges", nullptr, protocol::kNoRangesVariable, "Ignore NVTX and ROCTX ranges"},
    {"--no-log", nullptr, protocol::kNoLogVariable,
     "Write traces alone; vramtrace log prints the logs"},
    {"--keep-command", nullptr, protocol::kKeepCommandVariable,
     "Record the whole command line, secrets and all"},
});

}  // namespace

int TraceCommand(CommandLine& line) {
  line.Describe("Trace COMMAND, print a summary on stderr, and exit as it did.");
  std::array<std::optional<std::string>, kRunOptions.size()> values;
  std::array<bool, kRunOptions.size()> switches{};
  for (size_t i = 0; i < kRunOptions.size(); ++i) {
    const auto& [name, type, variable, help] = kRunOptions[i];
    if (type != nullptr) {
      line.AddText(name, type, values[i], fmt::format("{} [{}]", help, variable));
    } else {
      line.AddFlag(name, switches[i], fmt::format("{} [{}=1]", help, variable));
    }
  }
  UserCode::Patterns patterns;
  AddMine(line, patterns);

  const Words program = line.TakeProgram();
  if (!line.words().empty() && line.words().back() == "-m") {
    throw Error("-m is Python's option; write: vramtrace python -m {}",
                program.empty() ? "MODULE" : MaskedCommand(absl::StrJoin(program, " ")));
  }
  if (!line.Parse()) return 0;
  if (program.empty()) throw Error("no command to trace (see vramtrace --help)");

  const auto set = [](const char* variable, const std::string& value) {
    if (!value.empty()) setenv(variable, value.c_str(), 1);
  };
  for (size_t i = 0; i < kRunOptions.size(); ++i)
    set(kRunOptions[i].variable, switches[i] ? "1" : values[i].value_or(""));
  set(protocol::kMineVariable, absl::StrJoin(patterns.mine, ":"));
  set(protocol::kNotMineVariable, absl::StrJoin(patterns.not_mine, ":"));
  return RunCommand(program);
}

}  // namespace vramtrace

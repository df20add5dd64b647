// Parses the command line, and turns failures into one line and an exit status.
#include <absl/strings/str_join.h>
#include <fcntl.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <sstream>

#include "cli/info_command.h"
#include "cli/info_trials.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "cli/suggestion.h"
#include "cli/view_options.h"
#include "client/serve.h"
#include "collect/collect_command.h"
#include "host/settings.h"
#include "launch/child.h"
#include "launch/installation.h"
#include "launch/run_command.h"
#include "run/find_runs.h"
#include "trace/masking.h"

namespace vramtrace {
namespace {

constexpr int kUsageStatus = 2;

constexpr const char* kOverview = R"(vramtrace: which line took, and gave back, which GPU memory

  vramtrace [run] [OPTIONS] [--] COMMAND...   trace a program, and print the summary
  vramtrace summary [RUN]                     each device's peak, and the lines that hold it
  vramtrace lines [RUN]                       every line that allocated
  vramtrace log [RUN]                         the per-line +/- log
  vramtrace live [--at peak|oom] [RUN]        the blocks that are alive; why it ran out of memory
  vramtrace leaks [RUN]                       what grows with each step, or is never freed
  vramtrace stats [RUN]                       the allocator's counters, fragmentation and advice
  vramtrace diff [BEFORE AFTER]               what changed between two runs
  vramtrace report [-o FILE] [RUN]            all of that as one HTML page, with charts
  vramtrace top [RUN]                         a running job, live
  vramtrace export --to FORMAT [RUN]          for perfetto, pprof or torch, or as folded or csv
  vramtrace collect [RUN]                     finish the traces and logs that a crash left
  vramtrace info                              this machine's GPUs, and whether tracing works here
  vramtrace --preload-path                    where the shim is, for LD_PRELOAD
  vramtrace --python-path                     where the Python package is, for PYTHONPATH
  vramtrace --version

RUN is a run's folder, a trace, or a folder of runs (default: the newest in vramtrace-runs).
Each command has its own --help.

Examples:
  vramtrace python train.py
  vramtrace live --at peak --by line
  vramtrace diff --fail-over 5%
  LD_PRELOAD=$(vramtrace --preload-path) ./solver
)";

// What can come first: all that the overview names.
Words FirstWords() {
  Words names = {"run", "--help"};
  std::istringstream lines(kOverview);
  for (std::string line; std::getline(lines, line) && line != "Examples:";) {
    std::string program;
    std::string name;
    std::istringstream(line) >> program >> name;
    if (program == "vramtrace" && !name.starts_with('[')) names.push_back(name);
  }
  return names;
}

// The program's own words never reach the parser, which would split "[a,b]" and read its options.
Words TakeCommand(const CLI::App& app, Words& words) {
  auto word = words.begin();
  while (word != words.end() && word->starts_with('-') && *word != "--") {
    const CLI::Option* option = app.get_option_no_throw(*word++);
    if (option != nullptr && option->get_items_expected_min() > 0 && word != words.end()) ++word;
  }
  Words command(word != words.end() && *word == "--" ? word + 1 : word, words.end());
  words.erase(word, words.end());
  return command;
}

int Trace(Words words) {
  CLI::App app("Trace COMMAND, print a summary on stderr, and exit as it did.", "vramtrace run");
  std::map<const char*, std::string> settings;
  const auto add = [&](const char* name, const char* type, const char* variable, const char* help) {
    app.add_option(name, settings[variable], fmt::format("{} [{}]", help, variable))
        ->type_name(type);
  };
  add("-o,--out", "DIR", protocol::kOutVariable, "Where runs go; default vramtrace-runs");
  add("--ring-dir", "DIR", protocol::kRingDirVariable, "Node-local storage for the rings");
  add("--ring-size", "SIZE", protocol::kRingSizeVariable, "The size of one ring; default 4MiB");
  add("--max-backlog", "SIZE", protocol::kMaxBacklogVariable,
      "Drop events beyond this much in rings; default 4GiB");
  add("--job", "NAME", protocol::kJobVariable,
      "Share a run with the other ranks or hosts that give this name");
  add("--debug-dir", "DIR", protocol::kDebugDirVariable, "Look for separate debug files here too");
  const auto add_switch = [&](const char* name, const char* variable, const char* help) {
    app.add_flag_callback(
        name, [&settings, variable] { settings[variable] = "1"; },
        fmt::format("{} [{}=1]", help, variable));
  };
  add_switch("--native", protocol::kNativeVariable, "Native stacks for tensors too");
  add_switch("--ops", protocol::kOpsVariable,
             "PyTorch's operators, and the forward line of backward blocks");
  add_switch("--no-ranges", protocol::kNoRangesVariable, "Ignore NVTX and ROCTX ranges");
  add_switch("--no-log", protocol::kNoLogVariable,
             "Write traces alone; vramtrace log prints the logs");
  add_switch("--keep-command", protocol::kKeepCommandVariable,
             "Record the whole command line, secrets and all");
  Words mine;
  AddMine(app, mine);

  const Words command = TakeCommand(app, words);
  if (!words.empty() && words.back() == "-m") {
    throw Error("-m is Python's option; write: vramtrace python -m {}",
                command.empty() ? "MODULE" : MaskedCommand(absl::StrJoin(command, " ")));
  }
  if (!Parse(app, words)) return 0;
  if (command.empty()) throw Error("no command to trace (see vramtrace --help)");
  settings[protocol::kMineVariable] = absl::StrJoin(mine, ":");
  for (const auto& [variable, value] : settings) {
    if (!value.empty()) setenv(variable, value.c_str(), 1);
  }
  return RunCommand(command);
}

int Collect(const Words& words) {
  CLI::App app("Move the events that a crash left in rings into their traces, and write the logs.",
               "vramtrace collect");
  std::string run;
  app.add_option("RUN", run, "A run, or a folder of runs")->type_name("");
  return Parse(app, words) ? CollectCommand(run.empty() ? FolderOfRuns() : Path(run)) : 0;
}

int Info(const Words& words) {
  if (words == Words{kNativeTrialOption}) {
    AllocateOnce();
    return 0;
  }
  CLI::App app("Describe this machine and its GPUs, and try whether tracing works here.",
               "vramtrace info");
  std::optional<std::string> python;
  bool json = false;
  app.add_option("--python", python, "The Python to try; default: our environment's, or python3")
      ->type_name("PATH");
  app.add_flag("--json", json, "Print JSON, with sizes in bytes");
  return Parse(app, words) ? InfoCommand(python, json) : 0;
}

// A word that is near one of ours is still a program, if there is one.
int TraceOrSuggest(const Words& words) {
  const std::string meant = Suggestion(words.front(), FirstWords());
  if (!meant.empty() && words.front().starts_with("--") && words.size() == 1) {
    throw Error("there is no option {}; did you mean vramtrace {}?", words.front(), meant);
  }
  try {
    return Trace(words);
  } catch (const LaunchError& error) {
    const bool is_here = access(words.front().c_str(), X_OK) == 0;
    if (meant.empty() || words.front().starts_with('-') || is_here) throw;
    spdlog::error("{}; did you mean vramtrace {}?", error.what(), meant);
    return error.exit_status();
  }
}

int Print(std::string_view text) {
  fmt::print("{}", text);
  return 0;
}

int Dispatch(const Words& words) {
  if (words.empty()) throw Error("no command to trace (see vramtrace --help)");
  const std::string& first = words.front();
  const Words rest(words.begin() + 1, words.end());
  if (first == "-h" || first == "--help") return Print(kOverview);
  if (first == "--version") return Print("vramtrace " VRAMTRACE_VERSION "\n");
  if (first == "--preload-path") return Print(InstalledShim().native() + '\n');
  if (first == "--python-path") return Print(InstalledPythonPath().native() + '\n');
  if (first == "info") return Info(rest);
  if (IsView(first)) return View(first, rest);
  if (first == "--serve" && rest.size() == 1) {
    StayOffTheNetwork();
    return ServeClient(rest.front());
  }
  if (first == "collect") return Collect(rest);
  return first == "run" ? Trace(rest) : TraceOrSuggest(words);
}

// A file that we open must not take the number of a closed standard stream. The program still finds
// that stream closed.
void HoldStandardStreams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

int Fail(const std::exception& error, int status) {
  spdlog::error("{}", error.what());
  return status;
}

}  // namespace
}  // namespace vramtrace

int main(int argc, char** argv) try {
  vramtrace::HoldStandardStreams();
  spdlog::set_default_logger(spdlog::stderr_logger_mt("vramtrace"));
  spdlog::set_formatter(vramtrace::PrintableMessages("vramtrace: %v"));
  return vramtrace::Dispatch({argv + 1, argv + argc});
} catch (const vramtrace::LaunchError& error) {
  return vramtrace::Fail(error, error.exit_status());
} catch (const std::exception& error) {
  return vramtrace::Fail(error, vramtrace::kUsageStatus);
}

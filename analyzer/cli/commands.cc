#include "cli/commands.h"

#include <fmt/format.h>

#include <string>

#include "base/error.h"
#include "client/serve.h"
#include "collect/collect_command.h"
#include "export/export.h"
#include "info/info_command.h"
#include "info/trials.h"
#include "launch/attach.h"
#include "launch/installation.h"
#include "launch/run_options.h"
#include "report/report.h"
#include "run/find_runs.h"
#include "top/top.h"
#include "views/diff.h"
#include "views/fit.h"
#include "views/leaks.h"
#include "views/lines.h"
#include "views/live.h"
#include "views/log.h"
#include "views/stats.h"
#include "views/summary.h"

namespace vramtrace {
namespace {

constexpr const char* kOverviewEnd = R"(
RUN is a run's folder, a trace, or a folder of runs (default: the newest in vramtrace-runs).
Each command has its own --help.

Examples:
  vramtrace python train.py
  vramtrace live --at peak --by line
  vramtrace diff --fail-over 5%
  LD_PRELOAD=$(vramtrace --preload-path) ./solver
)";

int Print(std::string_view text) {
  fmt::print("{}\n", text);
  return 0;
}

int PrintOverview(CommandLine& /*line*/) {
  fmt::print("vramtrace: which line took, and gave back, which GPU memory\n\n");
  for (const Command& command : Commands()) {
    if (command.purpose.empty()) continue;
    const std::string name(command.name == "run" ? "[run]" : command.name);
    fmt::print("  vramtrace {:34}{}\n", fmt::format("{} {}", name, command.usage), command.purpose);
  }
  fmt::print("{}", kOverviewEnd);
  return 0;
}

int Collect(CommandLine& line) {
  line.Describe(
      "Move the events that a crash left in rings into their traces, and write the logs.");
  std::string run;
  line.AddArgument("RUN", run, "A run, or a folder of runs");
  return line.Parse() ? CollectCommand(run.empty() ? FolderOfRuns() : Path(run)) : 0;
}

int Serve(CommandLine& line) {
  if (line.words().size() != 1)
    throw Error("--serve is for the Python package, and takes one trace");
  return ServeClient(line.words().front(), FormatSummary);
}

}  // namespace

const std::vector<Command>& Commands() {
  static const std::vector<Command> table = {
      {"run",
       TraceCommand,
       "[OPTIONS] [--] COMMAND...",
       "trace a program, and print the summary",
       {{"python train.py", "the options end where the command begins"},
        {"-o runs --ops python train.py", "with PyTorch's operators, into runs"}}},
      {"attach",
       AttachCommand,
       "PID",
       "start tracing a running Python 3.14 or later",
       {{"4242", "then vramtrace top, or vramtrace summary"}}},
      {"summary",
       SummaryCommand,
       "[RUN]",
       "each device's peak, and the lines that hold it",
       {{"", "the newest run"}, {"--fail-over 2GiB", "a budget, for CI"}}},
      {"lines",
       LinesCommand,
       "[RUN]",
       "every line that allocated",
       {{"--device cuda:0", "one device"}, {"--mine transformers", "look inside a library"}}},
      {"log",
       LogCommand,
       "[RUN]",
       "the per-line +/- log",
       {{"--min-size 1MiB", "large blocks alone"}}},
      {"live",
       LiveCommand,
       "[--at peak|oom] [RUN]",
       "the blocks that are alive; why it ran out of memory",
       {{"--at peak --by line", "who holds the peak"}}},
      {"leaks",
       LeaksCommand,
       "[RUN]",
       "what grows with each step, or is never freed",
       {{"--all", "every suspect"}}},
      {"stats",
       StatsCommand,
       "[RUN]",
       "the allocator's counters, fragmentation and advice",
       {{"--at peak", "fragmentation at the peak"}}},
      {"diff",
       [](CommandLine& line) { return DiffCommand(line, {kDiffPageKind, WriteDiffPage}); },
       "[BEFORE AFTER]",
       "what changed between two runs",
       {{"", "the two newest runs"},
        {"--by shape", "which shapes changed"},
        {"--fail-over 5%", "fail if the peak grew"},
        {"--markdown -o comment.md", "for a pull request"}}},
      {"fit",
       FitCommand,
       "N=RUN N=RUN...",
       "the largest batch size that fits, from small runs",
       {{"2=small 8=larger --capacity 24GiB", "from runs with batches of 2 and 8"}}},
      {"report",
       ReportCommand,
       "[-o FILE] [RUN]",
       "all of that as one HTML page, with charts",
       {{"", "writes vramtrace-report.html"},
        {"--device cuda:0 -o gpu.html", "one device, in more detail"}}},
      {"top", TopCommand, "[RUN]", "a running job, live", {{"--growth", "what grows right now"}}},
      {"export",
       ExportCommand,
       "--to FORMAT [RUN]",
       "for perfetto, pprof or torch, or as folded or csv",
       {{"--to perfetto", "writes vramtrace.pftrace"},
        {"--to folded --at peak", "for flamegraph.pl or speedscope"}}},
      {"collect",
       Collect,
       "[RUN]",
       "finish the traces and logs that a crash left",
       {{"", "the newest run"}}},
      {"info",
       InfoCommand,
       "",
       "this machine's GPUs, and whether tracing works here",
       {{"--python .venv/bin/python", "try that Python, and its PyTorch"}}},
      {"--preload-path", [](CommandLine&) { return Print(InstalledShim().native()); }, "",
       "where the shim is, for LD_PRELOAD"},
      {"--python-path", [](CommandLine&) { return Print(InstalledPythonPath().native()); }, "",
       "where the Python package is, for PYTHONPATH"},
      {"--version", [](CommandLine&) { return Print("vramtrace " VRAMTRACE_VERSION); }, "",
       "the version"},
      {"--help", PrintOverview, "", "this overview"},
      {"-h", PrintOverview},
      {"--serve", Serve},
      {kTrialCommand, TrialCommand},
  };
  return table;
}

int Execute(const Command& command, Words arguments) {
  std::string examples = "Examples:\n";
  for (const auto& [words, purpose] : command.examples) {
    examples +=
        fmt::format("  {:44}  {}\n", fmt::format("vramtrace {} {}", command.name, words), purpose);
  }
  // A traced program keeps its whole environment. The launcher does the same once that has started.
  if (command.run != TraceCommand) StayOffTheNetwork();
  CommandLine line(command.name, std::move(arguments), command.examples.empty() ? "" : examples);
  return command.run(line);
}

}  // namespace vramtrace

#include "cli/view_command.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <cstdio>

#include "base/error.h"
#include "cli/output.h"
#include "collect/collect_command.h"
#include "export/export.h"
#include "report/report.h"
#include "top/top.h"
#include "views/budget.h"
#include "views/json.h"
#include "views/leaks.h"
#include "views/lines.h"
#include "views/log.h"
#include "views/notes.h"
#include "views/summary.h"
#include "views/terminal.h"
#include "views/text.h"

namespace vramtrace {
namespace {

Layer ParseLayer(const std::string& name) {
  for (const Layer layer : kLayers) {
    if (LayerName(layer) == name) return layer;
  }
  throw Error("--layer is '{}', but must be in_use, driver, framework or imported", name);
}

Selection Select(const ViewRequest& request) {
  Selection selection{Device::Parse(request.device), request.rank, request.pid,
                      ParseLayer(request.layer), UserCode::FromEnvironment(request.mine)};
  if (!request.device.empty() && !selection.device) {
    throw Error("--device is '{}', which is not a device such as cuda:0, hip:1, pinned or cpu",
                request.device);
  }
  return selection;
}

Run FindRequestedRun(const std::string& path) {
  if (path.empty()) return FindRun(FolderOfRuns());
  Run run = FindRun(path);
  // In a run, an empty trace is one that no collector has written yet.
  if (run.is_one_trace && std::filesystem::is_empty(path) && !HasRings(path)) {
    throw Error("{} is not a vramtrace trace: it is empty", path);
  }
  return run;
}

const ExportFormat& ParseFormat(const std::optional<std::string>& name) {
  constexpr const char* kNames = "perfetto, pprof, torch, folded or csv";
  if (!name) throw Error("export needs --to, with {}", kNames);
  for (const ExportFormat& format : kExportFormats) {
    if (format.name == *name) return format;
  }
  throw Error("--to is '{}', but must be {}", *name, kNames);
}

// What a terminal cannot show has a file of its own.
Path ChooseOutput(const ViewRequest& request) {
  const char* file = nullptr;
  if (request.view == "report") file = "vramtrace-report.html";
  if (request.view == "export") file = ParseFormat(request.format).file_name;
  if (request.html) file = "vramtrace-diff.html";
  if (file != nullptr && request.output == "-" && isatty(STDOUT_FILENO) == 1) {
    throw Error("-o - would fill the terminal; redirect it, or name a file");
  }
  return request.output.value_or(file != nullptr ? file : "-");
}

const OutputKind* KindOfOutput(const ViewRequest& request) {
  if (request.view == "export") return FindOutputKind(ParseFormat(request.format).name);
  const char* form = request.json ? " --json" : request.markdown ? " --markdown" : "";
  return FindOutputKind(request.view + (request.html ? " --html" : form));
}

bool TakesAnyMoment(const ViewRequest& request) {
  return request.view == "live" || request.view == "stats" ||
         (request.view == "export" && ParseFormat(request.format).has_moment);
}

std::optional<GroupBy> ParseGrouping(const std::optional<std::string>& name) {
  if (!name) return std::nullopt;
  if (name == "line") return GroupBy::kLine;
  if (name == "shape") return GroupBy::kShape;
  if (name == "stack") return GroupBy::kStack;
  throw Error("--by is '{}', but must be line, shape or stack", *name);
}

uint64_t ParseMinSize(const std::optional<std::string>& text) {
  const std::optional<uint64_t> bytes = text ? ParseBytes(*text) : 0;
  if (!bytes)
    throw Error("--min-size is '{}', which is not a size such as 1KiB", text.value_or(""));
  return *bytes;
}

// With one argument, that is a folder of runs, or else the run to set against the newest.
std::pair<Run, Run> FindRunsToCompare(const ViewRequest& request) {
  if (!request.later_run.empty())
    return {FindRequestedRun(request.run), FindRequestedRun(request.later_run)};
  Run named = FindRequestedRun(request.run);
  const Path folder = request.run.empty() ? FolderOfRuns() : Path(request.run);
  const std::vector<Path> runs = ListRuns(folder);
  if (runs.empty() && !request.run.empty()) return {std::move(named), FindRequestedRun("")};
  if (runs.size() < 2) throw Error("{} has only one run, and diff needs two", folder.native());
  return {FindRun(runs[runs.size() - 2]), std::move(named)};
}

// What a view prints, and why it fails its budget if it does.
struct Answer {
  std::string text;
  std::optional<std::string> failure;
};

Answer Compare(const ViewRequest& request, const Selection& selection,
               const std::optional<Budget>& budget) {
  const auto [earlier, later] = FindRunsToCompare(request);
  const Analysis before = Analyze(earlier, selection);
  const Analysis after = Analyze(later, selection);
  const Diff diff(before, after);
  Answer answer{"", budget ? budget->Check(before, after) : std::nullopt};
  if (request.json) {
    answer.text = DiffJson(diff, before, after);
  } else if (request.html) {
    answer.text = Page(DiffData(diff, before, after, answer.failure));
  } else if (request.markdown) {
    answer.text = DiffMarkdown(diff, before, after, request.all, answer.failure);
  } else {
    answer.text = FormatDiff(diff, before, after, request.all);
  }
  return answer;
}

Answer Follow(const ViewRequest& request, const Selection& selection) {
  top::Job job(FindRequestedRun(request.run), selection);
  return {top::Show(job, {.by_growth = request.by_growth, .once = request.once}), std::nullopt};
}

// Options are read first, so that a mistyped one does not cost the wait for a long trace.
Answer Ask(const ViewRequest& request, Output& output) {
  Selection selection = Select(request);
  const std::string& view = request.view;
  const bool json = request.json;
  std::optional<Budget> budget;
  if (request.fail_over) budget = Budget::Parse(*request.fail_over, view == "diff");
  std::optional<Moment> moment;
  if (request.at) moment = Moment::Parse(*request.at);
  if (moment) selection.until = moment->mark;
  if (moment && !moment->mark && moment->kind != Moment::kEnd && !TakesAnyMoment(request)) {
    throw Error("{0} takes only a mark for --at; for the blocks then, try: vramtrace live --at {1}",
                request.format.value_or(view), moment->text);
  }
  const LiveOptions live{moment.value_or(Moment()), ParseGrouping(request.by), request.all};
  const LogOptions log{.fold = !request.no_fold,
                       .min_bytes = ParseMinSize(request.min_size),
                       .between_marks = request.marks};
  if (view == "report" || request.html) RequirePage();
  if (view == "diff") return Compare(request, selection, budget);
  if (view == "top") return Follow(request, selection);

  Analysis analysis = Analyze(FindRequestedRun(request.run), selection);
  if (moment) KeepThoseRunningAt(analysis, *moment);
  Answer answer{"", budget ? budget->Check(analysis) : std::nullopt};
  if (view == "summary") {
    answer.text = json ? SummaryJson(analysis) : FormatSummary(analysis);
  } else if (view == "lines") {
    answer.text = json ? LinesJson(analysis) : FormatLines(analysis);
  } else if (view == "live") {
    answer.text = json ? LiveJson(analysis, live) : FormatLive(analysis, live);
  } else if (view == "leaks") {
    answer.text = json ? LeaksJson(analysis) : FormatLeaks(analysis, request.all);
  } else if (view == "stats") {
    const Stats stats(analysis, moment);
    answer.text = json ? StatsJson(stats, analysis) : FormatStats(stats, analysis);
  } else if (view == "report") {
    answer.text = Page(ReportData(analysis));
  } else {
    const auto write = [&output](std::string_view bytes) { output.Write(bytes); };
    if (view == "export") {
      ParseFormat(request.format).run({analysis, moment, write});
    } else {
      PrintLogs(analysis, log, write);
    }
    output.Flush();
    // Off standard output, which is for another tool's layout alone.
    std::fputs(Colour(FormatNotes(analysis), stderr).c_str(), stderr);
  }
  return answer;
}

}  // namespace

int ViewCommand(const ViewRequest& request) {
  StayOffTheNetwork();
  Output output(ChooseOutput(request), KindOfOutput(request));
  const Answer answer = Ask(request, output);
  const bool is_plain = request.json || request.markdown || output.is_file();
  output.Write(is_plain ? answer.text : Colour(answer.text, stdout));
  output.Close();
  if (output.is_file()) spdlog::info("wrote {}", output.path().native());
  if (!answer.failure) return 0;
  std::fputs(Colour("FAIL: " + *answer.failure + '\n', stderr).c_str(), stderr);
  return 1;
}

}  // namespace vramtrace

#include "cli/view_options.h"

#include "cli/options.h"
#include "cli/view_command.h"
#include "host/settings.h"

namespace vramtrace {

const Words& ViewNames() {
  static const Words names = {"summary", "lines", "log",    "live",   "leaks",
                              "stats",   "diff",  "report", "export", "top"};
  return names;
}

bool IsView(const std::string& name) {
  return std::find(ViewNames().begin(), ViewNames().end(), name) != ViewNames().end();
}

int View(const std::string& view, const Words& words) {
  ViewRequest request;
  request.view = view;
  CLI::App app("", "vramtrace " + view);
  if (view == "diff") {
    app.add_option("BEFORE", request.run, "A run or a trace; default: the one before the newest")
        ->type_name("");
    app.add_option("AFTER", request.later_run, "Default: the newest")->type_name("");
  } else {
    app.add_option("RUN", request.run, "A run, a trace, or a folder of runs")->type_name("");
  }
  app.add_option("--device", request.device,
                 "Only this device: cuda:0, hip:1, metal:0, pinned, managed, cpu")
      ->type_name("NAME");
  app.add_option("--rank", request.rank, "Only this rank");
  app.add_option("--pid", request.pid, "Only this process");
  if (view != "leaks" && view != "stats") {
    app.add_option("--layer", request.layer, "in_use (the default), driver, framework or imported")
        ->type_name("NAME");
  }
  // CLI11 would take an empty value for none, and a budget from an unset variable would then pass.
  const auto add_text = [&app](const char* name, const char* type,
                               std::optional<std::string>& value, const char* help) {
    app.add_option_function<std::string>(
           name, [&value](const std::string& text) { value = text; }, help)
        ->type_name(type);
  };
  if (view == "live" || view == "stats" || view == "export") {
    add_text("--at", "MOMENT", request.at,
             "peak, end (the default), oom, a mark, 90s, or the log's 14:05:09.120");
  } else if (view != "leaks" && view != "top") {
    add_text("--at", "MARK", request.at, "End at this mark or region; NAME#3 is its third");
  }
  if (view == "live")
    add_text("--by", "WHAT", request.by, "Sum the blocks by line, shape or stack");
  if (view == "summary")
    add_text("--fail-over", "SIZE", request.fail_over,
             "Exit 1 if the peak is over this, or the run failed or is incomplete");
  if (view == "diff")
    add_text(
        "--fail-over", "LIMIT", request.fail_over,
        "Exit 1 if the peak grew by more than 5% or 100MiB, say, or a run failed or is incomplete");
  if (view == "live" || view == "leaks" || view == "diff")
    app.add_flag("--all", request.all, "Print every row, not one screen");
  AddMine(app, request.mine);
  app.add_flag_callback(
      "--keep-command", [] { setenv(protocol::kKeepCommandVariable, "1", 1); },
      "Show all of a command that its trace holds unmasked");
  if (view == "log") {
    app.add_flag("--no-fold", request.no_fold, "Print every iteration of a loop");
    app.add_flag("--marks", request.marks, "Net the changes between marks, not by line");
    add_text("--min-size", "SIZE", request.min_size, "Leave out the rows of smaller blocks");
  } else if (view == "top") {
    app.add_flag("--growth", request.by_growth, "List the lines by growth, not by size");
    app.add_flag("--once", request.once, "Print one screen and exit, as off a terminal");
  } else if (view == "export") {
    add_text("--to", "FORMAT", request.format, "perfetto, pprof, torch, folded or csv");
  } else if (view != "report") {
    CLI::Option* json = app.add_flag("--json", request.json, "Print JSON, with sizes in bytes");
    if (view == "diff") {
      CLI::Option* html =
          app.add_flag("--html", request.html, "Write a page with both timelines")->excludes(json);
      app.add_flag("--markdown", request.markdown, "Print a comment for a pull request")
          ->excludes(json, html);
    }
  }
  if (view == "report" || view == "export" || view == "diff") {
    add_text("-o,--out", "FILE", request.output, "The file to write, or - for standard output");
  }
  return Parse(app, words) ? ViewCommand(request) : 0;
}

}  // namespace vramtrace

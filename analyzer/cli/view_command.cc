#include "cli/view_command.h"

#include <cstdio>

#include "base/error.h"
#include "cli/collect_command.h"
#include "views/json.h"
#include "views/lines.h"
#include "views/log.h"
#include "views/notes.h"
#include "views/summary.h"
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
  if (run.traces.size() == 1 && run.traces.front() == path && std::filesystem::is_empty(path) &&
      !HasRings(path)) {
    throw Error("{} is not a vramtrace trace: it is empty", path);
  }
  return run;
}

void Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
    throw SystemError("write to", "standard output");
  }
}

}  // namespace

void ViewCommand(const ViewRequest& request) {
  StayOffTheNetwork();
  const Selection selection = Select(request);
  const Analysis analysis = Analyze(FindRequestedRun(request.run), selection);
  if (request.view == "summary") {
    Print(request.json ? SummaryJson(analysis) : FormatSummary(analysis));
  } else if (request.view == "lines") {
    Print(request.json ? LinesJson(analysis) : FormatLines(analysis));
  } else {
    PrintLogs(analysis, !request.no_fold, Print);
  }
  if (std::fflush(stdout) != 0) throw SystemError("write to", "standard output");
  // Off standard output, which is for MemTracker's layout alone.
  if (request.view == "log") std::fputs(FormatNotes(analysis).c_str(), stderr);
}

}  // namespace vramtrace

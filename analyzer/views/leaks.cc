#include "views/leaks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "command/output.h"
#include "command/view_options.h"
#include "format/json.h"
#include "format/names.h"
#include "format/notes.h"
#include "format/table.h"
#include "format/text.h"

namespace vramtrace {
namespace {

constexpr size_t kLeaksShown = 8;
constexpr size_t kProcessesShown = 2;

std::string FormatLeakTable(const Leaks& leaks, bool growing, size_t limit) {
  const Replay& replay = *leaks.process->replay;
  Rows rows = {{"per step", "held", "live blocks", "device", "largest", "line"}};
  size_t left_out = 0;
  for (const Leak& leak : leaks.lines) {
    if (leak.bytes_per_step.has_value() != growing) continue;
    if (rows.size() > limit) {
      ++left_out;
      continue;
    }
    const Site& site = replay.sites()[leak.site];
    rows.push_back({'+' + FormatBytes(leak.bytes_per_step.value_or(0)), FormatBytes(leak.bytes),
                    FormatCount(leak.blocks), leak.device.Name(),
                    FormatShape(replay.catalog().FindShape(leak.shape)),
                    FormatPlace(site, replay.process()), Printable(site.source)});
  }
  if (rows.size() == 1) return {};
  if (!growing) {
    for (auto& row : rows) row.erase(row.begin());
  }
  DropEmptyColumns(rows);
  return FormatTable(rows, growing ? 3 : 2) + FormatLeftOut(left_out, "line");
}

std::string FormatProcessLeaks(const Leaks& leaks, size_t limit, Style style) {
  std::string text = FormatGrowth(leaks, limit, style);
  if (text.empty()) {
    text = leaks.loop
               ? fmt::format("nothing grows over {}\n", FormatCount(leaks.loop->steps, "step"))
               : fmt::format("no loop of {} steps or more was found, so growth cannot be told\n",
                             StepFinder::kFewestSteps);
  }
  const std::string unfreed = FormatLeakTable(leaks, false, limit);
  return unfreed.empty() ? text
                         : fmt::format("{}\n{}\n{}", text, style.Alarm("NEVER FREED"), unfreed);
}

}  // namespace

std::string FormatGrowth(const Leaks& leaks, size_t limit, Style style) {
  if (!leaks.loop) return {};
  const std::string steps = FormatCount(leaks.loop->steps, "step");
  std::string text = FormatLeakTable(leaks, true, limit);
  if (!text.empty()) {
    text = style.Alarm("GROWING over " + steps) + '\n' + text;
    if (leaks.process->replay->sites().saw_python())
      text += "  These lines make the tensors; look for what keeps them, such as a list.\n";
  }
  if (leaks.host_bytes_per_step) {
    text +=
        style.Alarm(fmt::format("GROWING on the host: about +{} of resident memory in each of {}",
                                FormatBytes(*leaks.host_bytes_per_step), steps)) +
        '\n';
  }
  return text;
}

std::string FormatLeaks(const Analysis& analysis, bool all, Style style) {
  const std::vector<Leaks> found = FindLeaks(analysis);
  const size_t shown = all ? found.size() : std::min(found.size(), kProcessesShown);
  std::string text;
  for (const Leaks& leaks : std::span(found).first(shown)) {
    if (!text.empty()) text += '\n';
    if (found.size() > 1)
      text += style.Heading("vramtrace: " + ProcessLabel(*leaks.process)) + '\n';
    text += FormatProcessLeaks(leaks, all ? SIZE_MAX : kLeaksShown, style);
  }
  if (shown < found.size())
    text +=
        fmt::format("\n{} more, none worse; --all shows them\n", FormatCount(found.size() - shown));
  return text + FormatNotes(analysis, style);
}

std::string LeaksJson(const Analysis& analysis) {
  using json::Json;
  using json::OrNull;
  std::vector<std::pair<const ProcessAnalysis*, Leak>> all;
  Json loops = Json::array();
  for (const Leaks& found : FindLeaks(analysis)) {
    for (const Leak& leak : found.lines) all.emplace_back(found.process, leak);
    loops.push_back({{"pid", json::Pid(*found.process)},
                     {"steps", OrNull(found.loop.has_value(), found.loop.value_or(Loop()).steps)},
                     {"host_bytes_per_step", OrNull(found.host_bytes_per_step)}});
  }
  std::stable_sort(all.begin(), all.end(), [](const auto& a, const auto& b) {
    return a.second.severity() > b.second.severity();
  });
  Json leaks = Json::array();
  for (const auto& [process, leak] : all) {
    Json& row = leaks.emplace_back(json::Whose(*process, leak.device));
    row.update(json::Place(process->replay->sites()[leak.site]));
    row.update({{"kind", leak.bytes_per_step ? "growing" : "unfreed"},
                {"blocks", leak.blocks},
                {"bytes", leak.bytes},
                {"bytes_per_step", OrNull(leak.bytes_per_step)}});
    row.update(json::Tensor(process->replay->catalog().FindShape(leak.shape)));
  }
  return json::Dump(analysis, {{"leaks", std::move(leaks)}, {"loops", std::move(loops)}});
}

int LeaksCommand(CommandLine& line) {
  ViewOptions options(line, {.layer = false, .at = ViewTakes::kNoMoment});
  bool all = false;
  AddAll(line, all);
  if (!options.Parse()) return 0;
  const Analysis analysis = options.Load();
  Output output;
  return output.Finish(options.json ? LeaksJson(analysis)
                                    : FormatLeaks(analysis, all, output.style()));
}

}  // namespace vramtrace

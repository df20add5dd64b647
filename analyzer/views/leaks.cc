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
#include "format/leaks.h"
#include "format/names.h"
#include "format/notes.h"
#include "format/table.h"
#include "format/text.h"

namespace vramtrace {
namespace {

constexpr size_t kLeaksShown = 8;
constexpr size_t kProcessesShown = 2;

std::string FormatProcessLeaks(const Leaks& leaks, size_t limit, Style style) {
  const Replay& replay = *leaks.process->replay;
  std::string text = FormatAlarms(leaks, limit, style);
  const bool has_alarm = !text.empty();
  if (!has_alarm)
    text = FormatNoAlarm(leaks) + '\n' + FormatLeakTable(leaks.undecided, replay, limit);

  std::vector<Leak> minor;
  std::vector<Leak> unfreed;
  for (const Leak& leak : leaks.lines) {
    if (!leak.is_alarm()) (leak.grows() ? minor : unfreed).push_back(leak);
  }
  if (!minor.empty() && (has_alarm || !leaks.undecided.empty())) text += "\nminor growth:\n";
  text += FormatLeakTable(minor, replay, limit);
  if (unfreed.empty()) return text;
  return fmt::format("{}\n{}\n{}", text, style.Alarm("NEVER FREED"),
                     FormatLeakTable(unfreed, replay, limit));
}

}  // namespace

std::string FormatLeaks(const Analysis& analysis, bool all, Style style) {
  std::vector<Leaks> found = FindLeaks(analysis);
  std::erase_if(found, [](const Leaks& leaks) { return !leaks.is_shown(); });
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
  const std::vector<Leaks> all = FindLeaks(analysis);
  json::Json loops = json::Json::array();
  for (const Leaks& leaks : all) loops.push_back(LoopRow(leaks));
  return json::Dump(analysis, {{"leaks", LeakRows(all)}, {"loops", std::move(loops)}});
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

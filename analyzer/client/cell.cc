#include "client/cell.h"

#include <fmt/format.h>

#include <algorithm>

#include "format/keepers.h"
#include "format/line_table.h"
#include "format/names.h"
#include "format/out_of_memory.h"
#include "format/screen.h"
#include "format/text.h"

namespace vramtrace {
namespace {

using json::Json;

constexpr size_t kRowsShown = 4;

std::string FormatFailure(const FollowedProcess& followed, Device device) {
  const Analysis analysis = followed.Analyze(followed.own_trace(), device);
  std::string text;
  for (const ProcessAnalysis& process : analysis.processes) {
    for (const OutOfMemory& verdict : FindOutOfMemory(analysis, process)) {
      text += verdict.has_recovered ? FormatRecovery(verdict, Style())
                                    : FormatOutOfMemory(verdict, kRowsShown, Style());
    }
  }
  return text + '\n';
}

std::string FormatCourse(const FollowedProcess& followed, const Watch& watch, Device device) {
  const Replay& replay = followed.replay();
  const Watch::Course& course = watch.courses().at(device);
  const uint64_t now = replay.ledger().accounts().at(device)[Layer::kInUse].totals().live_bytes;
  std::string text = fmt::format("{}  peak {}", device.Name(), FormatBytes(course.peak_bytes));
  text +=
      course.peak_bytes == course.start_bytes
          ? ", at the cell's start"
          : fmt::format(" ({}), at {}",
                        FormatChange(static_cast<int64_t>(course.peak_bytes - course.start_bytes)),
                        FormatPlace(course.peak_site, replay));
  text += fmt::format("; {} in use now ({})\n", FormatBytes(now),
                      FormatChange(static_cast<int64_t>(now - course.start_bytes)));

  const auto tally = watch.new_blocks().tallies().find(device);
  if (tally == watch.new_blocks().tallies().end()) return text;
  text += FormatLineTable(tally->second, replay, kRowsShown);
  const uint64_t left = tally->second.totals().live_bytes;
  if (left == 0) return text + "  The cell left nothing behind.\n";
  const auto kept = followed.last_kept().find(device);
  if (kept == followed.last_kept().end())
    return text + fmt::format("  The cell left {} behind; what keeps that was not found.\n",
                              FormatBytes(left));
  const std::vector<Keeper> keepers = FindKeepers(kept->second, replay);
  text += fmt::format("  The cell left {} behind:\n", FormatBytes(left)) +
          FormatKeeperTable(keepers, replay, kRowsShown);
  // A cell is meant to leave variables, and a model's pass its graph.
  if (!keepers.empty() &&
      (keepers.front().how == Keeper::kException || keepers.front().how == Keeper::kView ||
       keepers.front().how == Keeper::kGarbage))
    text += "  " + FormatMend(keepers.front(), replay.catalog()) + '\n';
  return text;
}

Json Timeline(Device device, const Watch::Course& course) {
  Json points = {{0, course.start_bytes, course.start_reserved}};
  for (const TimelinePoint& point : course.timeline.Kept())
    points.push_back({point.number + 1, point.bytes, point.reserved});
  return {{"device", device.Name()}, {"points", std::move(points)}};
}

}  // namespace

// Beside a GPU, the host's tensors are left out unless it was they that ran out.
Json DescribeCell(const FollowedProcess& followed, const Watch& watch) {
  const bool used_gpu = std::any_of(
      watch.courses().begin(), watch.courses().end(),
      [](const auto& entry) { return entry.first.holds_gpu_memory() && entry.second.changes > 0; });
  std::string failures;
  std::string text;
  Json timelines = Json::array();
  for (const auto& [device, course] : watch.courses()) {
    const bool ran_out = followed.replay().ledger().accounts().at(device).out_of_memory >
                         course.earlier_out_of_memory;
    if (ran_out) failures += FormatFailure(followed, device);
    if (course.changes == 0 || (used_gpu && !device.holds_gpu_memory() && !ran_out)) continue;
    text += FormatCourse(followed, watch, device);
    timelines.push_back(Timeline(device, course));
  }
  if (text.empty()) text = "The cell allocated and freed nothing.\n";
  return {{"text", FitToWidth(failures + text)}, {"timelines", std::move(timelines)}};
}

}  // namespace vramtrace

#include "report/charts.h"

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "analysis/second_pass.h"
#include "replay/live_set.h"
#include "report/flame.h"
#include "report/long_timeline.h"
#include "report/segments.h"
#include "report/timeline.h"

namespace vramtrace::report {
namespace {

constexpr size_t kLines = 2000;

// Up to this many changes, two more passes over all of them take about a second.
constexpr uint64_t kMostChangesReplayed = 2'000'000;

// Null unless the run is long, and its first pass has the timeline that the user asks for.
const PeakNotes* NotesOfLongRun(const ReportSection& section, GroupBy by) {
  const ProcessAnalysis& process = *section.process;
  const bool is_long = process.first_kept || process.first_pass->changes() > kMostChangesReplayed;
  return is_long && by == GroupBy::kLine && section.layer == Layer::kInUse
             ? process.first_pass->FindPeaks(section.device)
             : nullptr;
}

Json GroupRows(const GroupTotals& totals, const ReportSection& section, Tables& tables) {
  const Replay& replay = section.replay();
  std::vector<LineTotals> groups = totals.tally.Lines();
  Json shown = Json::array();
  for (const LineTotals& group : groups) {
    if (shown.size() >= section.Share(kLines)) break;
    const Shape* largest =
        tables.by == GroupBy::kShape ? nullptr : replay.catalog().FindShape(group.largest_shape);
    shown.push_back({{"site", tables.GroupIndex(totals.groups.example(group.site), replay)},
                     {"at_peak", group.at_peak_bytes},
                     {"highest", group.high_bytes},
                     {"at_end", group.live_bytes},
                     {"allocated", group.allocated_bytes},
                     {"blocks", group.allocations},
                     {"largest", Elide(FormatShape(largest))}});
  }
  return {{"count", groups.size()}, {"shown", std::move(shown)}};
}

BlockSums LeakedBlocks(const ReportSection& section, GroupBy by) {
  BlockSums sums;
  for (const Leak& leak : section.leaks.lines) {
    for (const BlockSum& part : leak.parts) {
      BlockSum& sum =
          sums.try_emplace(KeyOf(by).ids(part.example), BlockSum{part.example}).first->second;
      sum.blocks += part.blocks;
      sum.bytes += part.bytes;
    }
  }
  return sums;
}

}  // namespace

Json Charts(const ReportSection& section, Tables& tables) {
  const PeakNotes* notes = NotesOfLongRun(section, tables.groups_by());
  const TimelinePlan plan = notes != nullptr ? TimelinePlan::OfFirstPass(section, *notes)
                                             : TimelinePlan::OfEvents(section);
  if (plan.changes == 0) return {};
  GroupTotals totals = SumOverRun(*section.analysis, section, tables.groups_by());
  Timeline timeline(section, plan, totals, tables);
  std::vector<Block> at_peak;
  if (notes != nullptr) {
    at_peak = Sorted(notes->in_use.Blocks(section.replay().ledger(), section.device));
    FillLongTimeline(section, *notes, plan, at_peak, timeline);
  } else {
    LiveSet live;
    uint64_t number = 0;
    ReplayAgain(*section.analysis, *section.process, [&](const Change& change) {
      if (!Concerns(change, section)) return;
      live.OnChange(change);
      if (number == plan.peak) at_peak = live.Blocks();
      timeline.Add(number++, change);
    });
  }

  Json flames = Json::object();
  Json segments = Json::object();
  const auto show = [&](const char* moment, const std::vector<Block>& blocks) {
    flames[moment] = Flame(SumByIds(blocks, section.layer, tables.flames_by()), section, tables);
    segments[moment] = Segments(blocks, section, tables);
  };
  if (section.out_of_memory) show("oom", section.out_of_memory->snapshot.blocks);
  show("peak", at_peak);
  if (!section.leaks.lines.empty()) {
    flames["leaks"] = Flame(LeakedBlocks(section, tables.flames_by()), section, tables);
  }
  return {{"timeline", std::move(timeline).Finish()},
          {"flames", std::move(flames)},
          {"lines", GroupRows(totals, section, tables)},
          {"segments", std::move(segments)}};
}

}  // namespace vramtrace::report

#include "report/charts.h"

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "analysis/second_pass.h"
#include "replay/live_set.h"
#include "report/flame.h"
#include "report/segments.h"
#include "report/timeline.h"

namespace vramtrace::report {
namespace {

constexpr size_t kLines = 2000;
constexpr size_t kMostReleasedLeaks = 16;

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

// The blocks of the lines that leak, for their flame graph. They are taken at the end or, if a
// function released them as it returned, when their line was at its highest.
class LeakedBlocks {
 public:
  LeakedBlocks(const ReportSection& section, GroupBy by) : by_(by) {
    for (const Leak& leak : section.leaks) {
      const LineTotals& line = (*section.account)[Layer::kInUse].Line(leak.site);
      if (line.live_bytes >= leak.bytes) {
        kept_.insert(leak.site);
      } else if (released_.size() < kMostReleasedLeaks) {
        released_[leak.site] = line.high_bytes;
      }
    }
  }

  void Add(const Change& change, const LiveSet& live) {
    if (change.kind != Change::kAdded || change.line == nullptr) return;
    const auto highest = released_.find(change.block.site);
    if (highest == released_.end() || change.line->live_bytes < highest->second) return;
    released_.erase(highest);
    Take(live.Blocks(), {change.block.site});
  }

  BlockSums Finish(const std::vector<Block>& at_end) && {
    Take(at_end, kept_);
    return std::move(sums_);
  }

 private:
  void Take(const std::vector<Block>& blocks, const std::set<SiteId>& sites) {
    for (const Block& block : blocks) {
      if (block.In(Layer::kInUse) && sites.contains(block.site)) AddTo(sums_, block, by_);
    }
  }

  GroupBy by_;
  std::set<SiteId> kept_;
  std::map<SiteId, uint64_t> released_;  // With each line's highest.
  BlockSums sums_;
};

}  // namespace

Json Charts(const ReportSection& section, Tables& tables) {
  const TimelinePlan plan(section);
  if (plan.changes == 0) return {};
  GroupTotals totals = SumOverRun(*section.analysis, section, tables.groups_by());
  Timeline timeline(section, plan, totals, tables);
  LeakedBlocks leaked(section, tables.flames_by());
  LiveSet live;
  std::vector<Block> at_peak;
  uint64_t number = 0;
  ReplayAgain(*section.analysis, *section.process, [&](const Change& change) {
    if (!Concerns(change, section)) return;
    live.OnChange(change);
    leaked.Add(change, live);
    if (number == plan.peak) at_peak = live.Blocks();
    timeline.Add(number++, change);
  });

  Json flames = Json::object();
  Json segments = Json::object();
  const auto show = [&](const char* moment, const std::vector<Block>& blocks) {
    flames[moment] = Flame(SumByIds(blocks, section.layer, tables.flames_by()), section, tables);
    segments[moment] = Segments(blocks, section, tables);
  };
  if (section.out_of_memory) show("oom", section.out_of_memory->snapshot.blocks);
  show("peak", at_peak);
  if (!section.leaks.empty()) {
    flames["leaks"] = Flame(std::move(leaked).Finish(live.Blocks()), section, tables);
  }
  return {{"timeline", std::move(timeline).Finish()},
          {"flames", std::move(flames)},
          {"lines", GroupRows(totals, section, tables)},
          {"segments", std::move(segments)}};
}

}  // namespace vramtrace::report

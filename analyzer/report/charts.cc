#include "report/charts.h"

#include "replay/live_set.h"
#include "report/flame.h"
#include "report/segments.h"
#include "report/timeline.h"
#include "views/text.h"

namespace vramtrace::report {
namespace {

constexpr size_t kLines = 2000;
constexpr size_t kMostHoards = 16;

Json Lines(const Subject& subject, Tables& tables) {
  const Replay& replay = *subject.process->replay;
  const std::vector<LineTotals> lines = subject.tally().Lines();
  Json shown = Json::array();
  for (const LineTotals& line : lines) {
    if (shown.size() >= subject.Share(kLines)) break;
    shown.push_back(
        {{"site", tables.SiteIndex(line.site, replay)},
         {"at_peak", line.at_peak_bytes},
         {"highest", line.high_bytes},
         {"at_end", line.live_bytes},
         {"allocated", line.allocated_bytes},
         {"blocks", line.allocations},
         {"largest", Brief(FormatShape(replay.catalog().FindShape(line.largest_shape)))}});
  }
  return {{"count", lines.size()}, {"shown", std::move(shown)}};
}

// The stacks of what leaks. A function that returns frees all that it has hoarded, so such a line
// is taken at its highest, and any other at the end.
class LeakedStacks {
 public:
  explicit LeakedStacks(const Subject& subject) {
    for (const Leak& leak : subject.leaks) {
      const LineTotals& line = (*subject.account)[Layer::kInUse].Line(leak.site);
      if (line.live_bytes >= leak.bytes) {
        kept_.insert(leak.site);
      } else if (hoards_.size() < kMostHoards) {
        hoards_[leak.site] = line.high_bytes;
      }
    }
  }

  void Add(const Change& change, const LiveSet& live) {
    const SiteId site = change.block.site;
    if (change.kind != Change::kAdded || !change.block.In(Layer::kInUse)) return;
    const auto hoard = hoards_.find(site);
    if (hoard == hoards_.end()) return;
    if (change.account[Layer::kInUse].Line(site).live_bytes < hoard->second) return;
    hoards_.erase(hoard);
    Take(live.Blocks(), {site});
  }

  StackSums Finish(const std::vector<Block>& at_end) && {
    Take(at_end, kept_);
    return std::move(sums_);
  }

 private:
  void Take(const std::vector<Block>& blocks, const std::set<SiteId>& sites) {
    for (const Block& block : blocks) {
      if (block.In(Layer::kInUse) && sites.contains(block.site)) AddTo(sums_, block);
    }
  }

  std::set<SiteId> kept_;
  std::map<SiteId, uint64_t> hoards_;
  StackSums sums_;
};

}  // namespace

Json Charts(const Subject& subject, Tables& tables) {
  const Outline outline(subject);
  if (outline.changes == 0) return {};
  Timeline timeline(subject, outline, tables);
  LeakedStacks leaked(subject);
  LiveSet live;
  std::vector<Block> at_peak;
  uint64_t number = 0;
  ReplayAgain(*subject.analysis, *subject.process, [&](const Change& change) {
    if (!Concerns(change, subject)) return;
    live.OnChange(change);
    leaked.Add(change, live);
    if (number == outline.peak) at_peak = live.Blocks();
    timeline.Add(number++, change);
  });

  Json flames = Json::object();
  Json segments = Json::object();
  const auto show = [&](const char* moment, const std::vector<Block>& blocks) {
    flames[moment] = Flame(SumByStack(blocks, subject.layer), subject, tables);
    segments[moment] = Segments(blocks, subject, tables);
  };
  if (subject.ran_out) show("oom", subject.ran_out->blocks);
  show("peak", at_peak);
  if (!subject.leaks.empty()) {
    flames["leaks"] = Flame(std::move(leaked).Finish(live.Blocks()), subject, tables);
  }
  return {{"timeline", std::move(timeline).Finish()},
          {"flames", std::move(flames)},
          {"lines", Lines(subject, tables)},
          {"segments", std::move(segments)}};
}

}  // namespace vramtrace::report

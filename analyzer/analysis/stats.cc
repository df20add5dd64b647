#include "analysis/stats.h"

#include <algorithm>
#include <map>

#include "analysis/second_pass.h"
#include "analysis/snapshot.h"

namespace vramtrace {
namespace {

// The ratios beyond which there is advice.
constexpr double kFragmented = 0.3;
constexpr double kNearlyFull = 0.9;
constexpr double kMostlyIdle = 0.3;
constexpr double kMuchUnused = 0.2;

std::optional<double> Ratio(uint64_t part, std::optional<uint64_t> whole) {
  if (!whole || *whole == 0) return std::nullopt;
  return static_cast<double>(part) / static_cast<double>(*whole);
}

std::optional<LineTotals> TopLine(const Tally& tally) {
  const std::vector<LineTotals> lines = tally.Lines();
  return lines.empty() ? std::nullopt : std::optional(lines.front());
}

std::vector<Advice> Advise(const Stats& stats, std::map<SiteId, FrameworkId> reserved_by) {
  const std::optional<LineTotals> holder = TopLine((*stats.device.account)[Layer::kInUse]);
  const std::optional<LineTotals> reserver = TopLine((*stats.device.account)[Layer::kDriver]);
  const FrameworkId framework = reserver ? reserved_by[reserver->site] : kNoFramework;
  std::vector<Advice> advice;
  if (stats.fragmentation > kFragmented)
    advice.push_back({Advice::kFragmented, reserver, framework});
  if (stats.utilisation > kNearlyFull) advice.push_back({Advice::kNearlyFull, holder});
  if (stats.reservation && stats.reservation < kMostlyIdle)
    advice.push_back({Advice::kMostlyIdle, holder});
  if (stats.unused > kMuchUnused && !FindPreallocation(*stats.device.account))
    advice.push_back({Advice::kMuchUnused, reserver, framework});
  return advice;
}

// Only its current figures mean anything.
AllocatorStats CountersAt(const Analysis& analysis, const ProcessDevice& device,
                          const Moment& moment, AllocatorStats counters) {
  for (Snapshot& snapshot : TakeSnapshots(analysis, *device.process, moment)) {
    if (snapshot.device != device.device) continue;
    std::sort(snapshot.blocks.begin(), snapshot.blocks.end(),
              [](const Block& a, const Block& b) { return a.serial < b.serial; });
    for (const Block& block : snapshot.blocks)
      counters.OnChange({Change::kAdded, Change::kEarlier, block, *device.account, block.site, {}});
  }
  return counters;
}

}  // namespace

Stats FindStats(const Analysis& analysis, const ProcessDevice& device,
                const std::optional<Moment>& moment) {
  const Account& account = *device.account;
  std::optional<Reserved> split = SplitReserved(*device.process, device.device);
  const Moment::Kind peak = split && split->has_own_peak() ? Moment::kReservedPeak : Moment::kPeak;
  Stats stats{device, AllocatorStats(!account[Layer::kFramework].used()),
              moment.value_or(Moment{account.last_out_of_memory ? Moment::kOutOfMemory : peak})};
  stats.reserved = std::move(split);
  AllocatorStats at_ratios = stats.counters;
  if (!moment) at_ratios = CountersAt(analysis, device, stats.ratios_at, stats.counters);
  MomentCutoff until_counters(moment.value_or(Moment()), *device.process, device.device,
                              Layer::kInUse);
  std::map<SiteId, FrameworkId> reserved_by;
  ReplayAgain(analysis, *device.process, [&](const Change& change) {
    const Block& block = change.block;
    if (block.In(Layer::kDriver) && block.framework != kNoFramework)
      reserved_by[block.site] = block.framework;
    if (until_counters.Admits(change)) stats.counters.OnChange(change);
  });
  if (moment) at_ratios = stats.counters;

  const uint64_t allocated = at_ratios.allocated_bytes.all.current;
  const uint64_t reserved = at_ratios.reserved_bytes.all.current;
  stats.capacity = account.footprint.capacity();
  // All that is free in an arena would count as lying between blocks.
  if (stats.counters.has_plain_segments && !account.largest_arena)
    stats.fragmentation = Ratio(at_ratios.inactive_split_bytes.all.current, reserved);
  stats.utilisation = Ratio(allocated, stats.capacity);
  stats.reservation = Ratio(reserved, stats.capacity);
  stats.unused = Ratio(reserved - std::min(reserved, allocated), stats.capacity);
  stats.advice = Advise(stats, std::move(reserved_by));
  return stats;
}

}  // namespace vramtrace

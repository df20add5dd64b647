#include "views/summary_ranks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "format/names.h"
#include "format/table.h"
#include "format/text.h"

namespace vramtrace {
namespace {

constexpr size_t kMostRows = 8;
constexpr size_t kExcessShown = 3;

using RankGroup = std::vector<const ProcessDevice*>;

std::string Who(const ProcessDevice& member) { return ShortProcessLabel(member.process->info()); }

std::string PeakPlace(const ProcessDevice& member) {
  return member.peak() == 0 ? "" : FormatPlace(member.tally().totals().peak_site, member.replay());
}

// The one value that a group's members have, or else how many they have.
template <typename Function>
std::string Shared(const RankGroup& group, std::string_view noun, Function value_of) {
  std::set<std::string> values;
  for (const ProcessDevice* member : group) values.insert(value_of(*member));
  return values.size() == 1 ? *values.begin() : FormatCount(values.size(), noun);
}

// The most that any member has.
template <typename Function>
std::string Most(const RankGroup& group, Function bytes_of) {
  uint64_t most = 0;
  for (const ProcessDevice* member : group) most = std::max(most, bytes_of(*member));
  return FormatBytes(most);
}

Row RankRow(const RankGroup& group) {
  std::vector<const ProcessAnalysis*> processes;
  for (const ProcessDevice* member : group) processes.push_back(member->process);
  return {Most(group, [](const ProcessDevice& c) { return c.peak(); }),
          Most(group,
               [](const ProcessDevice& c) {
                 return std::max((*c.account)[Layer::kDriver].totals().peak_bytes, c.peak());
               }),
          Most(group, [](const ProcessDevice& c) { return c.tally().totals().live_bytes; }),
          group.size() == 1 ? Who(*group.front()) : ProcessesLabel(processes),
          Shared(group, "host",
                 [](const ProcessDevice& c) { return Printable(c.process->info().host); }),
          Shared(group, "device", [](const ProcessDevice& c) { return c.device.Name(); }),
          Shared(group, "line", PeakPlace)};
}

// For more ranks than there are rows. Those with the same peak share a row, heaviest first, and all
// the lightest share the last.
std::vector<RankGroup> GroupByPeak(const std::vector<ProcessDevice>& members) {
  std::map<uint64_t, RankGroup, std::greater<>> by_peak;
  for (const ProcessDevice& member : members) by_peak[member.peak()].push_back(&member);
  std::vector<RankGroup> groups;
  for (const auto& [peak, equals] : by_peak) {
    if (groups.size() < kMostRows) groups.emplace_back();
    groups.back().insert(groups.back().end(), equals.begin(), equals.end());
  }
  return groups;
}

std::string FormatSideBySide(const std::vector<ProcessDevice>& members) {
  Rows rows = {{"peak", "reserved", "at end", "who", "host", "device", "peak at"}};
  if (members.size() <= kMostRows) {
    for (const ProcessDevice& member : members) rows.push_back(RankRow({&member}));
    return FormatTable(rows, 3);
  }
  for (const RankGroup& group : GroupByPeak(members)) {
    rows.push_back(RankRow(group));
    if (group.front()->peak() != group.back()->peak()) rows.back().front().insert(0, "up to ");
  }
  return FormatTable(rows, 3);
}

std::string FormatExcess(const RankComparison& comparison) {
  const ProcessDevice& heaviest = comparison.heaviest;
  const ProcessDevice& typical = comparison.typical;
  if (heaviest.peak() == typical.peak()) return "none peaks above the median\n";
  Rows rows = {{"more", Who(heaviest), Who(typical), "line"}};
  for (const Excess& line : comparison.excess) {
    if (rows.size() > kExcessShown) break;
    rows.push_back({'+' + FormatBytes(line.bytes - line.typical_bytes), FormatBytes(line.bytes),
                    FormatBytes(line.typical_bytes),
                    FormatPlace(*line.site, heaviest.process->info()),
                    Printable(line.site->source)});
  }
  return fmt::format("{} peaks {} above the median, {}. At their peaks:\n{}", Who(heaviest),
                     FormatBytes(heaviest.peak() - typical.peak()), Who(typical),
                     FormatTable(rows, 3));
}

}  // namespace

std::string FormatRanks(const RankComparison& comparison, const std::string& alarms, Style style) {
  std::set<std::string> hosts;
  std::set<int32_t> ranks;
  for (const ProcessDevice& member : comparison.members) {
    hosts.insert(member.process->info().host);
    ranks.insert(member.process->info().rank);
  }
  const size_t count = comparison.members.size();
  const bool one_each = ranks.size() == count && !ranks.contains(-1);
  const std::string title =
      fmt::format("vramtrace: {} {} on {}", FormatCount(count), one_each ? "ranks" : "processes",
                  FormatCount(hosts.size(), "host"));
  return fmt::format("{}\n\n{}{}\n{}\n", style.Heading(title), alarms.empty() ? "" : alarms + '\n',
                     FormatSideBySide(comparison.members), FormatExcess(comparison));
}

}  // namespace vramtrace

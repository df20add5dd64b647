#include "views/ranks.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "views/text.h"

namespace vramtrace {
namespace {

constexpr size_t kMostProcessesInFull = 3;
constexpr size_t kMostRows = 8;
constexpr size_t kExcessShown = 3;

using Rows = std::vector<std::vector<std::string>>;
using RankGroup = std::vector<const Contender*>;

auto Weight(const Contender& contender) {
  const Device device = contender.device;
  return std::tuple(device.holds_gpu_memory() && device.is_known(), device.kind == DeviceKind::kCpu,
                    contender.peak());
}

std::optional<Contender> ContenderOf(const ProcessAnalysis& process, Layer layer) {
  std::optional<Contender> best;
  for (const auto& [device, account] : process.accounts) {
    const Contender next{&process, device, account, layer};
    if (!best || Weight(next) > Weight(*best)) best = next;
  }
  return best;
}

int32_t RankOf(const Contender& contender) { return contender.process->info().rank; }

// Launchers' own processes make a few CPU tensors too, and are no match for the ranks.
std::vector<Contender> Contenders(const Analysis& analysis) {
  std::vector<Contender> all;
  for (const ProcessAnalysis& process : analysis.processes) {
    const std::optional<Contender> contender = ContenderOf(process, analysis.selection.layer);
    if (contender && !process.is_helper) all.push_back(*contender);
  }
  const auto on_gpu = [](const Contender& contender) {
    return contender.device.holds_gpu_memory();
  };
  if (std::any_of(all.begin(), all.end(), on_gpu)) {
    std::erase_if(all, std::not_fn(on_gpu));
  } else if (!all.empty() && RankOf(all.back()) >= 0) {
    std::erase_if(all, [](const Contender& contender) { return RankOf(contender) < 0; });
  }
  return all;
}

// Hosts may have the same code in different folders.
auto KeyOf(const Site& site) {
  const std::string& file = site.has_line() ? site.symbol.file : site.module;
  return std::tuple(file.substr(file.rfind('/') + 1), site.symbol.function,
                    site.has_line() ? site.symbol.line : site.offset);
}

std::vector<Excess> FindExcess(const Contender& heaviest, const Contender& typical) {
  std::map<decltype(KeyOf(Site())), Excess> lines;
  for (const Contender* side : {&heaviest, &typical}) {
    for (const LineTotals& totals : side->tally().Lines()) {
      const Site& site = side->process->replay->sites()[totals.site];
      Excess& line = lines.try_emplace(KeyOf(site), Excess{&site, 0, 0}).first->second;
      (side == &heaviest ? line.bytes : line.typical_bytes) += totals.at_peak_bytes;
    }
  }
  std::vector<Excess> excess;
  for (const auto& [key, line] : lines) {
    if (line.bytes > line.typical_bytes) excess.push_back(line);
  }
  std::stable_sort(excess.begin(), excess.end(), [](const Excess& a, const Excess& b) {
    return a.bytes - a.typical_bytes > b.bytes - b.typical_bytes;
  });
  return excess;
}

std::string Who(const Contender& contender) {
  if (RankOf(contender) < 0) return ProcessLabel(*contender.process);
  return fmt::format("rank {}", RankOf(contender));
}

std::string PeakPlace(const Contender& contender) {
  if (contender.peak() == 0) return {};
  const ProcessAnalysis& process = *contender.process;
  return FormatPlace(process.replay->sites()[contender.tally().totals().peak_site], process.info());
}

// The one value that a group's members have, or else how many they have.
template <typename Function>
std::string Shared(const RankGroup& group, std::string_view noun, Function value_of) {
  std::set<std::string> values;
  for (const Contender* member : group) values.insert(value_of(*member));
  return values.size() == 1 ? *values.begin() : FormatCount(values.size(), noun);
}

// The most that any member has.
template <typename Function>
std::string Most(const RankGroup& group, Function bytes_of) {
  uint64_t most = 0;
  for (const Contender* member : group) most = std::max(most, bytes_of(*member));
  return FormatBytes(most);
}

std::vector<std::string> RankRow(const RankGroup& group) {
  std::vector<const ProcessAnalysis*> processes;
  for (const Contender* member : group) processes.push_back(member->process);
  return {
      Most(group, [](const Contender& c) { return c.peak(); }),
      Most(group,
           [](const Contender& c) {
             return std::max((*c.account)[Layer::kDriver].totals().peak_bytes, c.peak());
           }),
      Most(group, [](const Contender& c) { return c.tally().totals().live_bytes; }),
      group.size() == 1 ? Who(*group.front()) : GroupLabel(processes),
      Shared(group, "host", [](const Contender& c) { return Printable(c.process->info().host); }),
      Shared(group, "device", [](const Contender& c) { return c.device.Name(); }),
      Shared(group, "line", PeakPlace)};
}

// Too many for a row each: those with the same peak share one, heaviest first, and the lightest all
// share the last.
std::vector<RankGroup> GroupByPeak(const std::vector<Contender>& contenders) {
  std::map<uint64_t, RankGroup, std::greater<>> by_peak;
  for (const Contender& contender : contenders) by_peak[contender.peak()].push_back(&contender);
  std::vector<RankGroup> groups;
  for (const auto& [peak, members] : by_peak) {
    if (groups.size() < kMostRows) groups.emplace_back();
    groups.back().insert(groups.back().end(), members.begin(), members.end());
  }
  return groups;
}

std::string FormatSideBySide(const std::vector<Contender>& contenders) {
  Rows rows = {{"peak", "reserved", "at end", "who", "host", "device", "peak at"}};
  if (contenders.size() <= kMostRows) {
    for (const Contender& contender : contenders) rows.push_back(RankRow({&contender}));
    return FormatTable(rows, 3);
  }
  for (const RankGroup& group : GroupByPeak(contenders)) {
    rows.push_back(RankRow(group));
    if (group.front()->peak() != group.back()->peak()) rows.back().front().insert(0, "up to ");
  }
  return FormatTable(rows, 3);
}

std::string FormatExcess(const Comparison& comparison) {
  const Contender& heaviest = comparison.heaviest;
  const Contender& typical = comparison.typical;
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

std::optional<Contender> Heaviest(const Analysis& analysis) {
  std::optional<Contender> best;
  for (const ProcessAnalysis& process : analysis.processes) {
    const std::optional<Contender> next = ContenderOf(process, analysis.selection.layer);
    if (next && (!best || Weight(*next) > Weight(*best))) best = next;
  }
  return best;
}

std::optional<Comparison> CompareRanks(const Analysis& analysis) {
  const std::vector<Contender> contenders = Contenders(analysis);
  std::set<int32_t> ranks;
  for (const Contender& contender : contenders) ranks.insert(RankOf(contender));
  ranks.erase(-1);
  if (ranks.size() < 2 && contenders.size() <= kMostProcessesInFull) return std::nullopt;

  std::vector<Contender> by_peak = contenders;
  std::stable_sort(by_peak.begin(), by_peak.end(),
                   [](const Contender& a, const Contender& b) { return a.peak() > b.peak(); });
  // Of those with the median's peak, the lowest rank is the easiest to remember.
  const uint64_t median = by_peak[by_peak.size() / 2].peak();
  const Contender typical = *std::find_if(
      by_peak.begin(), by_peak.end(), [median](const Contender& c) { return c.peak() == median; });
  return Comparison{contenders, by_peak.front(), typical, FindExcess(by_peak.front(), typical)};
}

std::string FormatComparison(const Comparison& comparison) {
  std::set<std::string> hosts;
  std::set<int32_t> ranks;
  for (const Contender& contender : comparison.contenders) {
    hosts.insert(contender.process->info().host);
    ranks.insert(RankOf(contender));
  }
  const size_t count = comparison.contenders.size();
  const bool one_each = ranks.size() == count && !ranks.contains(-1);
  return fmt::format("vramtrace: {} {} on {}\n\n{}\n{}\n", FormatCount(count),
                     one_each ? "ranks" : "processes", FormatCount(hosts.size(), "host"),
                     FormatSideBySide(comparison.contenders), FormatExcess(comparison));
}

}  // namespace vramtrace

#include "analysis/ranks.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>

namespace vramtrace {
namespace {

constexpr size_t kMostProcessesInFull = 3;

int32_t RankOf(const ProcessDevice& member) { return member.process->info().rank; }

// Launchers' own processes make a few CPU tensors too, and are left out.
std::vector<ProcessDevice> Members(const Analysis& analysis) {
  std::vector<ProcessDevice> all;
  for (const ProcessAnalysis& process : analysis.processes) {
    const std::optional<ProcessDevice> member = Heaviest(process, analysis.selection.layer);
    if (member && !process.is_helper) all.push_back(*member);
  }
  const auto on_gpu = [](const ProcessDevice& member) { return member.device.holds_gpu_memory(); };
  if (std::any_of(all.begin(), all.end(), on_gpu)) {
    std::erase_if(all, std::not_fn(on_gpu));
  } else if (!all.empty() && RankOf(all.back()) >= 0) {
    std::erase_if(all, [](const ProcessDevice& member) { return RankOf(member) < 0; });
  }
  return all;
}

// Hosts may have the same code in different folders.
auto PlaceOnAnyHost(const Site& site) {
  const std::string& file = site.has_line() ? site.symbol.file : site.module;
  return std::tuple(file.substr(file.rfind('/') + 1), site.symbol.function,
                    site.has_line() ? site.symbol.line : site.offset);
}

std::vector<Excess> FindExcess(const ProcessDevice& heaviest, const ProcessDevice& typical) {
  std::map<decltype(PlaceOnAnyHost(Site())), Excess> lines;
  for (const ProcessDevice* side : {&heaviest, &typical}) {
    for (const LineTotals& totals : side->tally().Lines()) {
      const Site& site = side->process->replay->sites()[totals.site];
      Excess& line = lines.try_emplace(PlaceOnAnyHost(site), Excess{&site, 0, 0}).first->second;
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

}  // namespace

ProcessDevice RankComparison::Foremost(const ProcessAnalysis* leaking) const {
  const auto weight = [leaking](const ProcessDevice& member) {
    return std::tuple(member.process->has_failed(), member.process == leaking, member.peak());
  };
  return *std::max_element(
      members.begin(), members.end(),
      [&weight](const ProcessDevice& a, const ProcessDevice& b) { return weight(a) < weight(b); });
}

std::optional<RankComparison> CompareRanks(const Analysis& analysis) {
  const std::vector<ProcessDevice> members = Members(analysis);
  std::set<int32_t> ranks;
  for (const ProcessDevice& member : members) ranks.insert(RankOf(member));
  ranks.erase(-1);
  if (ranks.size() < 2 && members.size() <= kMostProcessesInFull) return std::nullopt;

  std::vector<ProcessDevice> by_peak = members;
  std::stable_sort(
      by_peak.begin(), by_peak.end(),
      [](const ProcessDevice& a, const ProcessDevice& b) { return a.peak() > b.peak(); });
  // Of those with the median's peak, the lowest rank is the easiest to remember.
  const uint64_t median = by_peak[by_peak.size() / 2].peak();
  const ProcessDevice typical =
      *std::find_if(by_peak.begin(), by_peak.end(),
                    [median](const ProcessDevice& c) { return c.peak() == median; });
  return RankComparison{members, by_peak.front(), typical, FindExcess(by_peak.front(), typical)};
}

}  // namespace vramtrace

#include "views/regions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "views/moment.h"
#include "views/text.h"

namespace vramtrace {
namespace {

constexpr size_t kRegionsShown = 12;

std::string FormatChange(int64_t bytes) {
  const auto size = static_cast<uint64_t>(bytes);
  if (bytes == 0) return "0 B";
  return bytes > 0 ? '+' + FormatBytes(size) : '-' + FormatBytes(0 - size);
}

// The user's before a library's, and then those that rose most, still in the order in which they
// began.
void KeepHighest(std::vector<RegionTotals>& regions, size_t layer) {
  if (regions.size() <= kRegionsShown) return;
  std::vector<size_t> order(regions.size());
  for (size_t i = 0; i < order.size(); ++i) order[i] = i;
  const auto rise = [&](size_t i) {
    const Span& span = regions[i].spans[layer];
    return std::pair(regions[i].owner, span.peak_bytes - span.start_bytes);
  };
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return rise(a) > rise(b); });
  order.resize(kRegionsShown);
  std::sort(order.begin(), order.end());
  std::vector<RegionTotals> kept;
  kept.reserve(order.size());
  for (const size_t i : order) kept.push_back(std::move(regions[i]));
  regions = std::move(kept);
}

}  // namespace

std::vector<RegionTotals> SelectedRegions(const ProcessAnalysis& process) {
  std::vector<RegionTotals> regions = process.replay->Regions();
  std::erase_if(regions, [&process](const RegionTotals& region) {
    return std::none_of(process.accounts.begin(), process.accounts.end(),
                        [&region](const auto& entry) { return entry.first == region.device; });
  });
  return regions;
}

std::string FormatRegions(const ProcessAnalysis& process, Device device, Layer layer) {
  const auto index = static_cast<size_t>(layer);
  std::vector<RegionTotals> regions = process.replay->Regions();
  std::erase_if(regions, [device](const RegionTotals& region) { return region.device != device; });
  if (regions.empty()) return {};
  const size_t count = regions.size();
  KeepHighest(regions, index);
  std::vector<std::vector<std::string>> rows = {
      {"start", "end", "peak", "change", "region", "repeats"}};
  for (const RegionTotals& region : regions) {
    const Span& span = region.spans[index];
    rows.push_back({FormatBytes(span.start_bytes), FormatBytes(span.end_bytes),
                    FormatBytes(span.peak_bytes), FormatChange(span.change_bytes()),
                    Printable(region.name) + (region.is_open ? " (not ended)" : ""),
                    region.count == 1
                        ? ""
                        : fmt::format("the highest of {}; {} in all", FormatCount(region.count),
                                      FormatChange(region.total_change_bytes[index]))});
  }
  DropEmptyColumns(rows);
  std::string text = FormatTable(rows, 4);
  if (count > regions.size()) {
    text += fmt::format("  {}; --json shows them\n",
                        FormatCount(count - regions.size(), "more region"));
  }
  return text;
}

void KeepThoseAtMark(Analysis& analysis) {
  if (!analysis.selection.until) return;
  const MarkName& wanted = *analysis.selection.until;
  std::set<std::string> others;
  uint64_t most_seen = 0;
  std::erase_if(analysis.processes, [&](const ProcessAnalysis& process) {
    const std::optional<MarkSearch>& search = process.replay->search();
    if (!search) return true;
    for (const std::string& name : search->other_names()) others.insert(Printable(name));
    most_seen = std::max(most_seen, search->times_seen());
    return !search->found();
  });
  if (!analysis.processes.empty()) return;
  if (most_seen > 0) {
    throw Error("--at asks for '{}' number {}, but the last is number {}", wanted.name,
                wanted.occurrence, most_seen);
  }
  throw Error("--at is '{}', but must be {}; {}", wanted.name, kMomentForms,
              others.empty()
                  ? "this run has no marks"
                  : fmt::format("this run's marks include: {}", fmt::join(others, ", ")));
}

}  // namespace vramtrace

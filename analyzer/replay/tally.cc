#include "replay/tally.h"

#include <algorithm>
#include <tuple>

namespace vramtrace {

Tally::Entry& Tally::EntryOf(SiteId site) {
  for (auto next = static_cast<SiteId>(lines_.size()); next <= site; ++next) {
    lines_.emplace_back().totals.site = next;
  }
  return lines_[site];
}

std::vector<LineTotals> Tally::Lines() const {
  std::vector<LineTotals> result;
  for (const Entry& line : lines_) {
    if (!line.used_) continue;
    result.push_back(line.totals);
    result.back().at_peak_bytes = line.at_peak_.Given(line.totals.live_bytes, totals_.peak_bytes);
  }
  std::stable_sort(result.begin(), result.end(), [](const LineTotals& a, const LineTotals& b) {
    return std::tie(a.at_peak_bytes, a.allocated_bytes) >
           std::tie(b.at_peak_bytes, b.allocated_bytes);
  });
  return result;
}

}  // namespace vramtrace

#include "replay/tally.h"

#include <algorithm>
#include <tuple>

namespace vramtrace {

LineTotals& Tally::Change(SiteId site) {
  if (site >= lines_.size()) lines_.resize(site + 1);
  Entry& line = lines_[site];
  // Peaks only rise, so a peak's height names it.
  if (line.copied_at_peak != totals_.peak_bytes) {
    line.copied_at_peak = totals_.peak_bytes;
    line.totals.at_peak_bytes = line.totals.live_bytes;
  }
  line.totals.site = site;
  line.used = true;
  return line.totals;
}

void Tally::Grow(SiteId site, uint64_t bytes, uint64_t time_us, uint32_t shape) {
  LineTotals& line = Change(site);
  line.live_bytes += bytes;
  ++line.live_blocks;
  if (line.live_bytes > line.high_bytes) {
    line.high_bytes = line.live_bytes;
    line.high_us = time_us;
  }
  // A tensor says more than a workspace does, however large.
  if (std::pair(shape != 0, bytes) > std::pair(line.largest_shape != 0, line.largest_bytes)) {
    line.largest_bytes = bytes;
    line.largest_shape = shape;
  }
  totals_.live_bytes += bytes;
  totals_.recent_peak_bytes = std::max(totals_.recent_peak_bytes, totals_.live_bytes);
  if (totals_.live_bytes > totals_.peak_bytes) {
    totals_.peak_bytes = totals_.live_bytes;
    totals_.peak_site = site;
  }
}

void Tally::Shrink(SiteId site, uint64_t bytes) {
  LineTotals& line = Change(site);
  line.live_bytes -= bytes;
  --line.live_blocks;
  totals_.live_bytes -= bytes;
}

void Tally::CountAllocation(SiteId site, uint64_t bytes) {
  LineTotals& line = Change(site);
  ++totals_.allocations;
  ++line.allocations;
  line.allocated_bytes += bytes;
}

std::vector<LineTotals> Tally::Lines() const {
  std::vector<LineTotals> result;
  for (const Entry& line : lines_) {
    if (!line.used) continue;
    result.push_back(line.totals);
    if (line.copied_at_peak != totals_.peak_bytes)
      result.back().at_peak_bytes = line.totals.live_bytes;
  }
  std::stable_sort(result.begin(), result.end(), [](const LineTotals& a, const LineTotals& b) {
    return std::tie(a.at_peak_bytes, a.allocated_bytes) >
           std::tie(b.at_peak_bytes, b.allocated_bytes);
  });
  return result;
}

}  // namespace vramtrace

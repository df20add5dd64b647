// The sums of one layer of one device, in all and for each line.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <vector>

#include "replay/share_of_peak.h"
#include "replay/sites.h"

namespace vramtrace {

// A block counts for the line that allocated it.
struct LineTotals {
  SiteId site = 0;
  uint64_t allocations = 0;
  uint64_t allocated_bytes = 0;
  uint64_t at_peak_bytes = 0;
  uint64_t live_bytes = 0;
  uint64_t live_blocks = 0;
  uint64_t high_bytes = 0;  // The line's own high-water mark, and when it was set.
  uint64_t high_us = 0;
  uint64_t largest_bytes = 0;
  uint32_t largest_shape = 0;

  void Serialize(auto& archive) {
    archive(site, allocations, allocated_bytes, live_bytes, live_blocks, high_bytes, high_us,
            largest_bytes, largest_shape);
  }
};

struct Totals {
  uint64_t allocations = 0;
  uint64_t frees = 0;
  uint64_t failed = 0;
  uint64_t live_bytes = 0;
  uint64_t peak_bytes = 0;
  SiteId peak_site = 0;            // Whose allocation first reached the peak.
  uint64_t peak_us = 0;            // When that block was allocated.
  uint64_t recent_peak_bytes = 0;  // Since the last mark.

  void Serialize(auto& archive) {
    archive(allocations, frees, failed, live_bytes, peak_bytes, peak_site, peak_us,
            recent_peak_bytes);
  }
};

// Counting a block takes constant time. To sum by another key, pass its groups' ids for lines.
class Tally {
 public:
  class Entry {
   public:
    LineTotals totals;

    void Serialize(auto& archive) { archive(totals, at_peak_, used_); }

   private:
    friend Tally;

    ShareOfPeak at_peak_;
    bool used_ = false;
  };

  // References to entries stay valid.
  Entry& EntryOf(SiteId site);

  void Grow(Entry& entry, uint64_t bytes, uint64_t time_us, uint32_t shape) {
    LineTotals& line = Change(entry);
    line.live_bytes += bytes;
    ++line.live_blocks;
    if (line.live_bytes > line.high_bytes) {
      line.high_bytes = line.live_bytes;
      line.high_us = time_us;
    }
    // A block with a shape says more than one without, however large that is.
    if (line.largest_shape == 0 ? shape != 0 || bytes > line.largest_bytes
                                : bytes > line.largest_bytes && shape != 0) {
      line.largest_bytes = bytes;
      line.largest_shape = shape;
    }
    entry.used_ = true;
    totals_.live_bytes += bytes;
    if (totals_.live_bytes <= totals_.recent_peak_bytes) return;
    totals_.recent_peak_bytes = totals_.live_bytes;
    if (totals_.live_bytes <= totals_.peak_bytes) return;
    totals_.peak_bytes = totals_.live_bytes;
    totals_.peak_site = line.site;
    totals_.peak_us = time_us;
  }

  void Shrink(Entry& entry, uint64_t bytes) {
    LineTotals& line = Change(entry);
    line.live_bytes -= bytes;
    --line.live_blocks;
    totals_.live_bytes -= bytes;
  }

  // These count calls, and move no live bytes.
  void CountAllocation(Entry& entry, uint64_t bytes) {
    ++totals_.allocations;
    ++entry.totals.allocations;
    entry.totals.allocated_bytes += bytes;
  }
  void UncountAllocation(Entry& entry, uint64_t bytes) {
    --totals_.allocations;
    --entry.totals.allocations;
    entry.totals.allocated_bytes -= bytes;
  }
  void CountFree() { ++totals_.frees; }
  void UncountFree() { --totals_.frees; }
  void CountFailure() { ++totals_.failed; }

  void ForgetRecentPeak() { totals_.recent_peak_bytes = totals_.live_bytes; }

  const Totals& totals() const { return totals_; }
  bool used() const { return totals_.allocations + totals_.failed > 0; }

  // The line must have held a block. Its `at_peak_bytes` is not filled in.
  const LineTotals& Line(SiteId site) const { return lines_.at(site).totals; }

  // The lines that allocated, heaviest at the peak first.
  std::vector<LineTotals> Lines() const;

  void Serialize(auto& archive) { archive(totals_, lines_); }

 private:
  LineTotals& Change(Entry& entry) const {
    entry.at_peak_.BeforeChange(entry.totals.live_bytes, totals_.peak_bytes);
    return entry.totals;
  }

  Totals totals_;
  std::deque<Entry> lines_;
};

}  // namespace vramtrace

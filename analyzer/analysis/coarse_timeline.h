// What was in use on a device over a whole run, in bounded memory. It cuts the run into stretches,
// by count so that a burst is seen and by time so that a pause is. Of each it keeps the highest,
// the lowest and the last moment, with what the main lines held then.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "analysis/downsampler.h"
#include "replay/change.h"

namespace vramtrace {

// Whether a timeline of that layer counts the change. All that number changes ask this.
inline bool IsOnTimeline(const Change& change, Layer layer) {
  const Block& block = change.block;
  return IsInUse(block.role) || block.In(layer) ||
         (block.In(Layer::kDriver) && change.kind != Change::kFailed);
}

struct FailedRequest {
  static constexpr size_t kMostKept = 50;

  void Serialize(auto& archive) { archive(number, request); }

  uint64_t number = 0;  // Of the change.
  Block request;
};

class CoarseTimeline {
 public:
  struct Moment {
    void Serialize(auto& archive) { archive(point, lines); }

    TimelinePoint point;
    // The bytes of the lines that had reached highest by then, without those that held nothing.
    std::vector<std::pair<SiteId, uint64_t>> lines = {};
  };

  // Takes each of the device's changes.
  void Add(const Change& change) {
    if (!IsOnTimeline(change, Layer::kInUse)) return;
    const uint64_t time_us = std::max(open_.last.point.time_us, change.event.time_us);
    const bool begins = changes_ >= next_number_ || time_us >= next_time_us_;
    if (begins) Begin(time_us);
    if (change.line != nullptr) Move(*change.line);
    TimelinePoint& point = open_.last.point;
    point = {changes_++, time_us, change.account[Layer::kInUse].totals().live_bytes,
             change.account[Layer::kDriver].totals().live_bytes};
    if (begins || point.bytes > open_.highest.point.bytes) open_.highest.point = point;
    if (begins || point.bytes < open_.lowest.point.bytes) open_.lowest.point = point;
    if (change.kind == Change::kFailed) AddFailure(change.block);
  }

  uint64_t changes() const { return changes_; }
  uint64_t last_us() const { return open_.last.point.time_us; }
  std::vector<Moment> Moments() const;                                     // In order.
  const std::deque<FailedRequest>& failures() const { return failures_; }  // The last ones.

  void Serialize(auto& archive) {
    archive(stretches_, open_, lines_, failures_, changes_, number_bits_, time_bits_, next_number_,
            next_time_us_);
  }

 private:
  struct Stretch {
    void Serialize(auto& archive) { archive(highest, lowest, last); }

    Moment highest, lowest, last;
  };

  // A line's bytes at the open stretch's extremes are copied only when it next changes.
  struct Line {
    void Serialize(auto& archive) { archive(bytes, high_bytes, at_highest, at_lowest); }

    uint64_t bytes = 0;
    uint64_t high_bytes = 0;
    ShareOfPeak at_highest;
    ShareOfPeak at_lowest;
  };

  // The totals are those after a change that the open stretch does not have yet.
  void Move(const LineTotals& totals) {
    if (totals.site >= lines_.size()) lines_.resize(totals.site + 1);
    Line& line = lines_[totals.site];
    line.at_highest.BeforeChange(line.bytes, IdOf(open_.highest));
    line.at_lowest.BeforeChange(line.bytes, IdOf(open_.lowest));
    line.bytes = totals.live_bytes;
    line.high_bytes = totals.high_bytes;
  }

  // Before the first change it is 0, which no moment has.
  uint64_t IdOf(const Moment& moment) const { return changes_ == 0 ? 0 : moment.point.number + 1; }

  void Begin(uint64_t time_us);
  void AddFailure(const Block& request);
  Stretch OpenStretch() const;
  void Widen();

  std::vector<Stretch> stretches_;
  Stretch open_;  // Without its lines.
  std::vector<Line> lines_;
  std::deque<FailedRequest> failures_;
  uint64_t changes_ = 0;
  // A stretch ends at each multiple of 2 to these powers.
  int number_bits_ = 11;
  int time_bits_ = 16;
  uint64_t next_number_ = 0;
  uint64_t next_time_us_ = 0;
};

}  // namespace vramtrace

// Keeps a bounded number of a run's moments, without losing a peak.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace vramtrace {

// A device just after one of its changes.
struct TimelinePoint {
  uint64_t number = 0;  // Of the change, from 0.
  uint64_t time_us = 0;
  uint64_t bytes = 0;
  uint64_t reserved = 0;

  void Serialize(auto& archive) { archive(number, time_us, bytes, reserved); }
};

// Cuts an axis into equal buckets, and doubles their width whenever too many are in use. Of each it
// keeps the highest, the lowest, the most reserved, and the last, which holds until the next
// bucket.
class Downsampler {
 public:
  explicit Downsampler(size_t most_buckets) : most_buckets_(most_buckets) {}

  // `position` never falls.
  void Add(uint64_t position, const TimelinePoint& point);

  // In the order in which they came.
  std::vector<TimelinePoint> Kept() const;

 private:
  struct Bucket {
    uint64_t index;
    TimelinePoint highest, lowest, most_reserved, last;
  };

  void Append(const Bucket& bucket);

  size_t most_buckets_;
  int width_bits_ = 0;
  std::vector<Bucket> buckets_;
};

// Sorts by number, and drops repeats.
void PutInOrder(std::vector<TimelinePoint>& points);

}  // namespace vramtrace

#include "analysis/downsampler.h"

#include <algorithm>
#include <utility>

namespace vramtrace {

void Downsampler::Add(uint64_t position, const TimelinePoint& point) {
  Append({position >> width_bits_, point, point, point, point});
  while (buckets_.size() > most_buckets_ && width_bits_ < 63) {
    ++width_bits_;
    for (Bucket& bucket : std::exchange(buckets_, {})) {
      bucket.index /= 2;
      Append(bucket);
    }
  }
}

void Downsampler::Append(const Bucket& bucket) {
  if (buckets_.empty() || buckets_.back().index != bucket.index) {
    buckets_.push_back(bucket);
    return;
  }
  Bucket& open = buckets_.back();
  if (bucket.highest.bytes > open.highest.bytes) open.highest = bucket.highest;
  if (bucket.lowest.bytes < open.lowest.bytes) open.lowest = bucket.lowest;
  if (bucket.most_reserved.reserved > open.most_reserved.reserved) {
    open.most_reserved = bucket.most_reserved;
  }
  open.last = bucket.last;
}

std::vector<TimelinePoint> Downsampler::Kept() const {
  std::vector<TimelinePoint> points;
  for (const Bucket& bucket : buckets_) {
    points.insert(points.end(), {bucket.highest, bucket.lowest, bucket.most_reserved, bucket.last});
  }
  PutInOrder(points);
  return points;
}

void PutInOrder(std::vector<TimelinePoint>& points) {
  std::sort(points.begin(), points.end(),
            [](const TimelinePoint& a, const TimelinePoint& b) { return a.number < b.number; });
  points.erase(std::unique(points.begin(), points.end(),
                           [](const TimelinePoint& a, const TimelinePoint& b) {
                             return a.number == b.number;
                           }),
               points.end());
}

}  // namespace vramtrace

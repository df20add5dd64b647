// How fast each line of one device has lately been growing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <vector>

namespace vramtrace {

// Compares a line's lowest holding in two recent periods, which ignores whatever comes and goes
// within a step. Together they are about half of the run so far, and two minutes at most.
class Trend {
 public:
  // Times never fall.
  void Add(uint64_t time_us, uint32_t site, uint64_t line_bytes) {
    if (slices_.empty()) slices_.push_back({first_us_ = time_us, {}});
    AdvanceTo(time_us);
    if (site >= held_.size()) held_.resize(site + 1);
    held_[site] = line_bytes;
    std::vector<uint64_t>& lowest = slices_.back().lowest;
    if (site < lowest.size()) lowest[site] = std::min(lowest[site], line_bytes);
  }

  void AdvanceTo(uint64_t time_us) {
    const uint64_t width_us = std::clamp((time_us - first_us_) / 6, kShortestUs, kLongestUs);
    if (slices_.empty() || time_us - slices_.back().start_us < width_us) return;
    slices_.push_back({time_us, held_});
    if (slices_.size() > kSlices) slices_.pop_front();
  }

  // Takes what the lines hold now to have been there all along.
  void Restart() {
    if (!slices_.empty()) slices_ = {{slices_.back().start_us, held_}};
  }

  // 0 until the run is long enough to tell.
  int64_t BytesPerSecond(uint32_t site) const {
    if (slices_.size() < kSlices) return 0;
    const auto lowest = [&](size_t slice) {
      return site < slices_[slice].lowest.size() ? slices_[slice].lowest[site] : 0;
    };
    const double growth = static_cast<double>(std::min(lowest(2), lowest(3))) -
                          static_cast<double>(std::min(lowest(0), lowest(1)));
    const double seconds = static_cast<double>(slices_[2].start_us - slices_[0].start_us) / 1e6;
    return static_cast<int64_t>(std::clamp(growth / seconds, -1e18, 1e18));
  }

  void Serialize(auto& archive) { archive(first_us_, held_, slices_); }

 private:
  static constexpr size_t kSlices = 4;  // Two a period: the newest may just have begun.
  static constexpr uint64_t kShortestUs = 1000;
  static constexpr uint64_t kLongestUs = 30'000'000;

  struct Slice {
    uint64_t start_us;
    std::vector<uint64_t> lowest;  // By site.

    void Serialize(auto& archive) { archive(start_us, lowest); }
  };

  uint64_t first_us_ = 0;
  std::vector<uint64_t> held_;
  std::deque<Slice> slices_;
};

}  // namespace vramtrace

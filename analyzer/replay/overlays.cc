#include "replay/overlays.h"

#include <algorithm>

namespace vramtrace {

uint64_t Overlays::Add(const Event& event) {
  lies_in_[event.address] = event.object;
  std::vector<Range>& ranges = ranges_[event.object];
  ranges.push_back({event.address, event.offset, event.offset + event.bytes});
  return Uncovered(ranges, ranges.size() - 1);
}

std::vector<std::pair<uint64_t, uint64_t>> Overlays::Remove(uint64_t address) {
  const auto place = lies_in_.extract(address);
  if (place.empty()) return {};
  std::vector<Range>& ranges = ranges_[place.mapped()];
  auto later = std::find_if(ranges.begin(), ranges.end(),
                            [address](const Range& range) { return range.address == address; });
  const Range gone = *later;
  std::vector<std::pair<uint64_t, uint64_t>> heirs;
  for (later = ranges.erase(later); later != ranges.end(); ++later) {
    if (!later->Meets(gone)) continue;
    heirs.emplace_back(later->address,
                       Uncovered(ranges, static_cast<size_t>(later - ranges.begin())));
  }
  if (ranges.empty()) ranges_.erase(place.mapped());
  return heirs;
}

uint64_t Overlays::Uncovered(const std::vector<Range>& ranges, size_t index) {
  const Range& own = ranges[index];
  std::vector<std::pair<uint64_t, uint64_t>> older;
  for (size_t i = 0; i < index; ++i) {
    if (ranges[i].Meets(own)) older.emplace_back(ranges[i].begin, ranges[i].end);
  }
  std::sort(older.begin(), older.end());
  uint64_t bytes = 0;
  uint64_t at = own.begin;
  for (const auto& [begin, end] : older) {
    if (begin > at) bytes += begin - at;
    at = std::max(at, end);
  }
  return bytes + own.end - std::min(at, own.end);
}

}  // namespace vramtrace

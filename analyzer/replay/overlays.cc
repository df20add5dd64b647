#include "replay/overlays.h"

#include <algorithm>
#include <map>

namespace vramtrace {
namespace {

// The parts of a range that no block has claimed.
class Unclaimed {
 public:
  Unclaimed(uint64_t begin, uint64_t end) : begins_{{end, begin}} {}

  // Returns how many of those bytes were still to be had.
  uint64_t Claim(uint64_t begin, uint64_t end) {
    uint64_t claimed = 0;
    for (auto part = begins_.upper_bound(begin); part != begins_.end() && part->second < end;) {
      const auto [part_end, part_begin] = *part;
      claimed += std::min(end, part_end) - std::max(begin, part_begin);
      part = begins_.erase(part);
      if (part_begin < begin) begins_.emplace(begin, part_begin);
      if (end < part_end) begins_.emplace(part_end, end);
    }
    return claimed;
  }

 private:
  std::map<uint64_t, uint64_t> begins_;  // By end.
};

}  // namespace

uint64_t Overlays::Add(const Event& event) {
  const Range own{event.address, event.offset,
                  event.offset + std::min(event.bytes, UINT64_MAX - event.offset)};
  std::vector<Range>& ranges = ranges_[event.object];
  Unclaimed bytes(own.begin, own.end);
  for (const Range& older : ranges) bytes.Claim(older.begin, older.end);
  lies_in_[event.address] = event.object;
  ranges.push_back(own);
  return bytes.Claim(own.begin, own.end);
}

std::vector<std::pair<uint64_t, uint64_t>> Overlays::Remove(uint64_t address) {
  const auto place = lies_in_.extract(address);
  if (place.empty()) return {};
  std::vector<Range>& ranges = ranges_[place.mapped()];
  const auto gone = std::find_if(ranges.begin(), ranges.end(), [address](const Range& range) {
    return range.address == address;
  });
  Unclaimed bytes(gone->begin, gone->end);
  for (auto older = ranges.begin(); older != gone; ++older) bytes.Claim(older->begin, older->end);
  std::vector<std::pair<uint64_t, uint64_t>> heirs;
  for (auto later = ranges.erase(gone); later != ranges.end(); ++later) {
    if (const uint64_t share = bytes.Claim(later->begin, later->end)) {
      heirs.emplace_back(later->address, share);
    }
  }
  if (ranges.empty()) ranges_.erase(place.mapped());
  return heirs;
}

}  // namespace vramtrace

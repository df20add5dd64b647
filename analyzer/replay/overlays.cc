#include "replay/overlays.h"

#include <algorithm>
#include <bit>
#include <map>

namespace vramtrace {
namespace {

// The parts of a range that no block has claimed.
class Unclaimed {
 public:
  Unclaimed(uint64_t begin, uint64_t end) : begins_{{end, begin}} {}

  // Returns how many bytes of that range were unclaimed.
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

std::map<uint64_t, std::pair<uint64_t, Overlays::Range>> Overlays::OldestOver(
    const Range& range) const {
  std::map<uint64_t, std::pair<uint64_t, Range>> oldest;
  for (auto next = addresses_.lower_bound({range.object, 1, 0, 0});
       next != addresses_.end() && next->first.object == range.object;) {
    const int width = next->first.width;
    const uint64_t longest = UINT64_MAX >> (64 - width);
    const auto last = addresses_.lower_bound({range.object, width, range.end, 0});
    next = addresses_.lower_bound(
        {range.object, width, range.begin - std::min(range.begin, longest), 0});
    for (; next != last; ++next) {
      const auto& [serial, address] = *next->second.begin();
      if (next->first.end > range.begin) oldest[serial] = {address, next->first};
    }
    next = addresses_.lower_bound({range.object, width + 1, 0, 0});
  }
  return oldest;
}

uint64_t Overlays::Add(const Event& event) {
  const uint64_t size = std::min(event.bytes, UINT64_MAX - event.offset);
  const Range own{event.object, static_cast<int>(std::bit_width(size)), event.offset,
                  event.offset + size};
  Unclaimed bytes(own.begin, own.end);
  for (const auto& [serial, older] : OldestOver(own))
    bytes.Claim(older.second.begin, older.second.end);
  overlays_[event.address] = {own, ++added_};
  addresses_[own][added_] = event.address;
  return bytes.Claim(own.begin, own.end);
}

std::vector<std::pair<uint64_t, uint64_t>> Overlays::Remove(uint64_t address) {
  const auto entry = overlays_.extract(address);
  if (entry.empty()) return {};
  const Overlay& gone = entry.mapped();
  const auto alike = addresses_.find(gone.range);
  alike->second.erase(gone.serial);
  if (alike->second.empty()) addresses_.erase(alike);

  Unclaimed bytes(gone.range.begin, gone.range.end);
  std::vector<std::pair<uint64_t, uint64_t>> successors;
  for (const auto& [serial, other] : OldestOver(gone.range)) {
    const uint64_t share = bytes.Claim(other.second.begin, other.second.end);
    if (share != 0 && serial > gone.serial) successors.emplace_back(other.first, share);
  }
  return successors;
}

}  // namespace vramtrace

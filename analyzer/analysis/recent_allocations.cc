#include "analysis/recent_allocations.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace vramtrace {
namespace {

// For each position, how many items from there on equal the first ones: the Z algorithm.
std::vector<size_t> MatchLengths(const std::vector<uint32_t>& items) {
  std::vector<size_t> lengths(items.size());
  for (size_t i = 1, from = 0, to = 0; i < items.size(); ++i) {
    size_t length = i < to ? std::min(to - i, lengths[i - from]) : 0;
    while (i + length < items.size() && items[length] == items[i + length]) ++length;
    lengths[i] = length;
    if (i + length <= to) continue;
    from = i;
    to = i + length;
  }
  return lengths;
}

}  // namespace

std::optional<uint64_t> RecentAllocations::RestOfStep(const Block& request,
                                                      const std::vector<Block>& live,
                                                      const StackHistories& histories,
                                                      const LoopTracker& loops) const {
  const StackHistory* failed = histories.Find(request);
  if (failed == nullptr) return std::nullopt;
  // The latest first, after the request itself.
  std::vector<Entry> past = {{}};
  std::vector<uint32_t> stacks = {failed->number};
  std::vector<size_t> indexes = {0};  // Of those stacks in `past`.
  for (size_t age = 1; age <= entries_.size(); ++age) {
    const Entry& entry = entries_[(count_ - age) % kMostKept];
    const StackHistory& stack = histories.all()[entry.stack];
    if (stack.example.device != request.device) continue;
    past.push_back(entry);
    // What only a first step allocates, such as a workspace, would keep it from matching.
    const bool came_once =
        stack.allocated.first == stack.turn_began && stack.turn < stack.loop->turns.count();
    if (came_once && &stack != failed) continue;
    stacks.push_back(entry.stack);
    indexes.push_back(past.size() - 1);
  }
  const auto serial_of = [&](size_t i) {
    return loops.now() - static_cast<uint32_t>(loops.now() - past[i].serial);
  };

  // The same point of a step has the longest history in common. An earlier layer does not count.
  const std::vector<size_t> lengths = MatchLengths(stacks);
  size_t best = 0;
  for (size_t i = 1; i < stacks.size(); ++i) {
    const uint64_t serial = serial_of(indexes[i]);
    const bool is_this_step = serial >= loops.open_step().first && serial <= loops.open_step().last;
    if (!is_this_step && lengths[i] > lengths[best]) best = i;
  }
  const size_t same = indexes[best];
  if (same == 0) return std::nullopt;

  // What was made once and for all since then, as an optimizer's state is, is in use already.
  absl::flat_hash_set<uint64_t> live_serials;
  for (const Block& block : live) live_serials.insert(block.serial);
  uint64_t lasting = past[same].in_use_kibibytes;
  uint64_t rise = 0;
  for (size_t i = same - 1; i > 0; --i) {
    if (histories.all()[past[i].stack].allocated.first > serial_of(same) &&
        live_serials.contains(serial_of(i)))
      lasting += past[i].kibibytes;
    rise = std::max(
        rise, past[i].in_use_kibibytes - std::min<uint64_t>(past[i].in_use_kibibytes, lasting));
  }
  const double larger = std::max(1.0, static_cast<double>(request.bytes >> 10)) /
                        std::max<double>(1, past[same].kibibytes);
  return static_cast<uint64_t>(static_cast<double>(rise << 10) * std::clamp(larger, 0.25, 4.0));
}

}  // namespace vramtrace

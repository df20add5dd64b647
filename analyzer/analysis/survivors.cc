#include "analysis/survivors.h"

#include <algorithm>
#include <cmath>

namespace vramtrace {
namespace {

size_t CountOlder(const std::vector<BlockLife>& blocks, uint64_t now, uint64_t age) {
  return static_cast<size_t>(
      std::partition_point(blocks.begin(), blocks.end(),
                           [=](const BlockLife& block) { return block.serial + age < now; }) -
      blocks.begin());
}

// A slow request or two must not hide a leak. So the longest lifetimes are passed over for as long
// as most blocks of that age still stay, by the estimate of Kaplan and Meier.
uint64_t UsualLifetime(const StackHistory& stack, const std::vector<BlockLife>& blocks) {
  constexpr double kMostStay = 0.6;
  const size_t known = std::min<size_t>(stack.freed, StackHistory::kLongestKept);
  double staying = 1;
  for (size_t i = 0; i + 1 < known; ++i) {
    const uint64_t lifetime = stack.longest_lifetimes.at(i);
    const size_t at_risk = CountOlder(blocks, stack.allocated.last, lifetime) + i + 1;
    staying *= 1 - 1 / static_cast<double>(at_risk);
    if (staying < kMostStay) return lifetime;
  }
  return stack.longest_lifetimes.at(std::max<size_t>(known, 1) - 1);
}

// The age from which a live block is more likely to stay than to be freed: as many peers lived that
// long as there are survivors. The longest lifetimes show how their number falls off with age.
uint64_t LikelyAge(const StackHistory& stack, const Survivors& survivors) {
  if (stack.freed < 2) return survivors.usual_lifetime;
  const size_t known = std::min<size_t>(stack.freed, StackHistory::kLongestKept) - 1;
  const auto base = static_cast<double>(stack.longest_lifetimes.at(known));
  double scale = 0;
  for (size_t i = 0; i < known; ++i)
    scale +=
        (static_cast<double>(stack.longest_lifetimes.at(i)) - base) / static_cast<double>(known);
  const double age =
      base - scale * std::log(static_cast<double>(survivors.certain) / static_cast<double>(known));
  return static_cast<uint64_t>(std::clamp(age, 0.0, static_cast<double>(survivors.usual_lifetime)));
}

// Whether the program finished the work that was in flight before it ended. Then far fewer young
// blocks are left than are usually in flight.
bool WasDrained(const StackHistory& stack, const Survivors& survivors, size_t young) {
  const auto length = static_cast<double>(stack.allocated.length() + 1);
  const double in_flight = static_cast<double>(stack.sum_of_lifetimes) / length;
  const double stranded = static_cast<double>(survivors.certain) *
                          static_cast<double>(survivors.usual_lifetime) / length;
  return static_cast<double>(young) < stranded + in_flight / 2;
}

// Whether the block follows the last survivor as survivors have often followed each other.
bool KeepsTheBeat(const BlockLife& block, const std::vector<BlockLife>& survivors) {
  constexpr size_t kMostCompared = 32;
  const size_t compared = std::min(survivors.size() - 1, kMostCompared);
  size_t alike = 0;
  for (size_t i = survivors.size() - compared; i < survivors.size(); ++i)
    alike += survivors[i].serial - survivors[i - 1].serial == block.serial - survivors.back().serial
                 ? 1
                 : 0;
  return alike >= 2 && 4 * alike >= compared;
}

// A thread that was held up makes its request look old, but still frees it. So where nearly all the
// old blocks stay, or go together at last, the few that went before them are no survivors.
void DropStragglers(std::vector<BlockLife>& old) {
  const auto end_of = [](const BlockLife& block) {
    return std::pair(block.freed_at, block.was_collected);
  };
  std::pair<uint64_t, bool> last;
  for (const BlockLife& block : old) last = std::max(last, end_of(block));
  const auto went_before = [&](const BlockLife& block) { return end_of(block) < last; };
  if (3 * static_cast<size_t>(std::count_if(old.begin(), old.end(), went_before)) <= old.size())
    std::erase_if(old, went_before);
}

}  // namespace

Survivors FindSurvivors(const StackHistory& stack, const std::vector<BlockLife>& blocks) {
  Survivors survivors{{}, blocks.size(), UsualLifetime(stack, blocks)};
  if (stack.freed > 0)
    survivors.certain = CountOlder(blocks, stack.allocated.last, survivors.usual_lifetime);
  if (survivors.certain == 0) return survivors;
  const auto first_young = blocks.begin() + static_cast<ptrdiff_t>(survivors.certain);
  survivors.blocks.assign(blocks.begin(), first_young);
  DropStragglers(survivors.blocks);
  survivors.certain = survivors.blocks.size();

  // A young block that went before the old ones did was freed in the usual way.
  uint64_t released_at = 0;
  for (const BlockLife& block : survivors.blocks)
    released_at = std::max(released_at, block.freed_at);
  std::vector<BlockLife> young;
  std::copy_if(first_young, blocks.end(), std::back_inserter(young),
               [released_at](const BlockLife& block) { return block.freed_at >= released_at; });

  const bool do_all_stay =
      stack.freed <= survivors.certain || WasDrained(stack, survivors, young.size());
  const uint64_t likely_age = LikelyAge(stack, survivors);
  // Once its loop has ended, nothing frees a block that was only in flight.
  const uint64_t end = stack.allocated.last + stack.loop->turns.mean_length() / 2;
  for (const BlockLife& block : young) {
    if (do_all_stay || std::min(block.freed_at, end) - block.serial > likely_age ||
        KeepsTheBeat(block, survivors.blocks))
      survivors.blocks.push_back(block);
  }
  return survivors;
}

}  // namespace vramtrace

#include "analysis/stack_history.h"

#include <algorithm>
#include <functional>

namespace vramtrace {

std::vector<Rises::Point> Rises::Points() const {
  std::vector<Point> points = points_.kept();
  if (!points.empty() && points.back().bytes != highest()) points.push_back(points_.last());
  return points;
}

void GarbagePile::Add(const BlockLife& block) {
  born = {std::min(born.first, block.serial), std::max(born.last, block.serial)};
  ++blocks;
  bytes += block.bytes;
  if (block.bytes >= largest.bytes) largest = block;
}

void StackHistory::CountFrees() {
  GarbagePile pile;
  for (const BlockLife& block : freed_since) {
    const uint64_t lifetime = block.freed_at - block.serial;
    sum_of_lifetimes += lifetime;
    if (lifetime > longest_lifetimes.back()) {
      longest_lifetimes.back() = lifetime;
      std::sort(longest_lifetimes.begin(), longest_lifetimes.end(), std::greater<>());
    }
    if (block.was_collected) pile.Add(block);
  }
  freed += freed_since.size();
  freed_since.clear();
  collected += pile.blocks;
  if (pile.bytes > largest_pile.bytes) largest_pile = pile;
}

void StackHistory::BeginTurn(const Block& block) {
  if (turn_began != 0) {
    held.Add(turn_began, live_bytes);
    if (fewest_blocks == 0) fewest_blocks = live_blocks;
    if (live_blocks > most_blocks) {
      most_blocks = live_blocks;
      most_blocks_at = block.serial;
    }
    larger_turns += block.requested_bytes > first_bytes ? 1 : 0;
    smaller_turns += block.requested_bytes < first_bytes ? 1 : 0;
  } else {
    allocated.first = block.serial;
  }
  turn = loop->turns.count();
  turn_began = block.serial;
  blocks_at_turn = live_blocks;
  first_bytes = block.requested_bytes;
}

void StackHistory::Allocate(const Block& block) {
  if (!freed_since.empty()) CountFrees();
  if (turn != loop->turns.count()) BeginTurn(block);
  allocated.last = block.serial;
}

void StackHistory::Free(const Change& change, uint64_t now) {
  const Block& block = change.block;
  freed_since.push_back({block.serial, block.bytes, now, block.shape,
                         (change.event.flags & protocol::kCollected) != 0});
}

Rises CacheHistory::Excess(const Account& account) const {
  Rises rises = excess;
  rises.Add(last_segment.serial, reserved - std::min(reserved, account.peak_in_use()));
  return rises;
}

const StackHistory* StackHistories::Find(const Block& block) const {
  if (block.is_adopted) return nullptr;
  const auto known = by_stacks_.find(KeyOf(block));
  return known != by_stacks_.end() ? known->second : nullptr;
}

StackHistory& StackHistories::HistoryOf(const Block& block) {
  constexpr size_t kLastFoundSlots = 1 << 12;
  const Key key = KeyOf(block);
  if (last_found_.empty()) last_found_.resize(kLastFoundSlots);
  auto& last = last_found_[((key.first >> 32) + key.first) % kLastFoundSlots];
  if (last.second == nullptr || last.first != key) last = {key, &LookUp(block)};
  return *last.second;
}

[[gnu::noinline]] StackHistory& StackHistories::LookUp(const Block& block) {
  const auto known = by_stacks_.find(KeyOf(block));
  return known != by_stacks_.end() ? *known->second : Learn(block);
}

[[gnu::noinline]] StackHistory& StackHistories::Learn(const Block& block) {
  const CallPath python = tree_.PathOf(block.python_stack);
  const CallPath native = tree_.PathOf(NeedsNativeStack(block) ? block.native_stack : 0);
  StackHistory*& history = by_paths_[{KeyOf(python.id, native.id, block), block.site}];
  if (history == nullptr) {
    history = &histories_.emplace_back(StackHistory{block, &loops_.LoopOf(python, native),
                                                    static_cast<uint32_t>(histories_.size())});
  }
  return *(by_stacks_[KeyOf(block)] = history);
}

[[gnu::noinline]] void StackHistories::AddSegment(const Change& change) {
  const Block& segment = change.block;
  CacheHistory& cache = caches_[segment.device];
  cache.excess.Add(cache.last_segment.serial,
                   cache.reserved - std::min(cache.reserved, change.account.peak_in_use()));
  cache.last_segment = segment;
  cache.loop = &loops_.LoopOf(tree_.PathOf(segment.python_stack),
                              tree_.PathOf(NeedsNativeStack(segment) ? segment.native_stack : 0));
  cache.reserved = change.account[Layer::kDriver].totals().live_bytes;
}

const StackHistory* StackHistories::Add(const Change& change) {
  const Block& block = change.block;
  if (block.is_adopted) return nullptr;
  if (change.line == nullptr) {
    if (change.is_allocation() && block.role == Role::kSegment) AddSegment(change);
    return nullptr;
  }
  StackHistory& history = HistoryOf(block);
  if (change.kind == Change::kRemoved) {
    history.live_bytes -= block.bytes;
    --history.live_blocks;
    if (!change.is_call()) return &history;
    loops_.Free(change);
    history.Free(change, loops_.now());
    if (history.freed_since.back().was_collected && history.loop->phase == Phase::kSetUp)
      model_collected_at_ = loops_.now();
    return &history;
  }
  if (change.is_call()) {
    loops_.Allocate(*history.loop, change);
    history.Allocate(block);
  } else if (change.reason == Change::kFailedFree && !history.freed_since.empty()) {
    history.freed_since.pop_back();
  }
  history.live_bytes += block.bytes;
  ++history.live_blocks;
  return &history;
}

}  // namespace vramtrace

// What the blocks of each stack have done over a run, as far as the search for leaks needs it. Its
// memory follows the number of stacks and of live blocks, and not that of events.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "analysis/loop_tracker.h"
#include "base/sampled.h"

namespace vramtrace {

// A block in the little that is kept of it. Times are serials.
struct BlockLife {
  static constexpr uint64_t kLive = UINT64_MAX;

  uint64_t serial = 0;
  uint64_t bytes = 0;
  uint64_t freed_at = kLive;
  uint32_t shape = 0;
  bool was_collected = false;  // By Python's cycle collector.

  void Serialize(auto& archive) { archive(serial, bytes, freed_at, shape, was_collected); }
};

// The times at which an amount was higher than ever before.
class Rises {
 public:
  struct Point {
    uint64_t serial = 0;
    uint64_t bytes = 0;

    void Serialize(auto& archive) { archive(serial, bytes); }
  };

  void Add(uint64_t serial, uint64_t bytes) {
    if (bytes > highest()) {
      points_.Add({serial, bytes});
    } else {
      deepest_fall_ = std::max(deepest_fall_, highest() - bytes);
    }
  }

  uint64_t count() const { return points_.count(); }
  uint64_t highest() const { return points_.last().bytes; }
  uint64_t deepest_fall() const { return deepest_fall_; }
  // Some of them, with the first and the last.
  std::vector<Point> Points() const;

  void Serialize(auto& archive) { archive(points_, deepest_fall_); }

 private:
  Sampled<Point, 128> points_;
  uint64_t deepest_fall_ = 0;
};

// The blocks of one stack that the cycle collector freed at once.
struct GarbagePile {
  void Add(const BlockLife& block);

  Span born = {UINT64_MAX, 0};
  uint64_t blocks = 0;
  uint64_t bytes = 0;
  BlockLife largest = {};

  void Serialize(auto& archive) { archive(born, blocks, bytes, largest); }
};

// A stack is judged as it was at its last allocation, so that a list which dies when its function
// returns is still seen to have grown. So frees are counted only once another allocation follows.
struct StackHistory {
  static constexpr size_t kLongestKept = 8;

  void Allocate(const Block& block);
  void Free(const Change& change, uint64_t now);

  Block example;
  Loop* loop;
  uint32_t number;  // Its index among the histories.
  Span allocated = {};
  uint64_t live_bytes = 0;
  uint64_t live_blocks = 0;
  std::vector<BlockLife> freed_since = {};

  // The blocks that were freed before that allocation, and their lifetimes.
  uint64_t freed = 0;
  uint64_t sum_of_lifetimes = 0;
  std::array<uint64_t, kLongestKept> longest_lifetimes = {};  // The longest first.
  uint64_t collected = 0;
  GarbagePile largest_pile = {};

  // What it held as each turn of its loop began. A rise counts for the turn before.
  uint64_t turn = 0;
  uint64_t turn_began = 0;
  Rises held = {};
  uint64_t blocks_at_turn = 0;
  uint64_t fewest_blocks = 0;  // Held as its second turn began.
  uint64_t most_blocks = 0;
  uint64_t most_blocks_at = 0;

  // How often the first block of a turn was larger than that of the turn before, and smaller.
  uint64_t first_bytes = 0;
  uint64_t larger_turns = 0;
  uint64_t smaller_turns = 0;

  void Serialize(auto& archive) {
    archive(example, loop, number, allocated, live_bytes, live_blocks, freed_since, freed,
            sum_of_lifetimes, longest_lifetimes, collected, largest_pile, turn, turn_began, held,
            blocks_at_turn, fewest_blocks, most_blocks, most_blocks_at, first_bytes, larger_turns,
            smaller_turns);
  }

 private:
  void CountFrees();
  void BeginTurn(const Block& block);
};

// How far a device's reserved memory has been above the most that was in use.
struct CacheHistory {
  // Each segment is judged when the next one comes, by when the peak shows what it was taken for.
  Rises Excess(const Account& account) const;

  Rises excess;
  Block last_segment;
  const Loop* loop = nullptr;  // Of that segment.
  uint64_t reserved = 0;       // With that segment.

  void Serialize(auto& archive) { archive(excess, last_segment, loop, reserved); }
};

class StackHistories {
 public:
  StackHistories(CallTree& tree, LoopTracker& loops) : tree_(tree), loops_(loops) {}

  // Takes every change. Returns the block's history if it is in use, and else null.
  const StackHistory* Add(const Change& change);

  const std::deque<StackHistory>& all() const { return histories_; }
  const std::map<Device, CacheHistory>& caches() const { return caches_; }
  const StackHistory* Find(const Block& block) const;  // Null if its stack has never allocated.
  // When the cycle collector last freed a part of a model, or 0.
  uint64_t model_collected_at() const { return model_collected_at_; }

  void Serialize(auto& archive) {
    archive(histories_);
    archive.AllowPointersTo(histories_);
    archive(by_stacks_, by_paths_, caches_, model_collected_at_);
  }

 private:
  using Key = std::pair<uint64_t, uint32_t>;

  // An operator's workspace is no peer of its result.
  static Key KeyOf(uint32_t python, uint32_t native, const Block& block) {
    return {uint64_t{python} << 32 | native, static_cast<uint32_t>(block.role) << 24 |
                                                 static_cast<uint32_t>(block.device.kind) << 16 |
                                                 static_cast<uint16_t>(block.device.index)};
  }
  static Key KeyOf(const Block& block) {
    return KeyOf(block.python_stack, NeedsNativeStack(block) ? block.native_stack : 0, block);
  }

  StackHistory& HistoryOf(const Block& block);
  StackHistory& LookUp(const Block& block);
  StackHistory& Learn(const Block& block);
  void AddSegment(const Change& change);

  CallTree& tree_;
  LoopTracker& loops_;
  std::deque<StackHistory> histories_;
  absl::flat_hash_map<Key, StackHistory*> by_stacks_;
  // The latest finds, by the low bits of their stacks' ids. They spare most blocks the hashing.
  std::vector<std::pair<Key, StackHistory*>> last_found_;
  absl::flat_hash_map<std::pair<Key, SiteId>, StackHistory*> by_paths_;
  std::map<Device, CacheHistory> caches_;
  uint64_t model_collected_at_ = 0;
};

}  // namespace vramtrace

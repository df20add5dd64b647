// What each stack of a process gains: by blocks that survive, by blocks that are replaced with
// larger ones, as garbage, or in the allocator's cache.
#pragma once

#include <vector>

#include "analysis/groups.h"
#include "analysis/growth.h"
#include "analysis/stack_history.h"
#include "replay/replay.h"

namespace vramtrace {

enum class LeakKind { kGrowing, kGarbage, kReserved, kUnfreed };

struct Suspect {
  LeakKind kind;
  const StackHistory* stack;  // Null for the cache.
  Growth growth;
  double bytes_per_step = 0;
  std::vector<BlockSum> blocks = {};  // By shape.
};

struct Suspects {
  std::vector<Suspect> all;
  const Loop* main_loop = nullptr;       // Null if there is none, or it only fills something.
  std::unique_ptr<Loop> bare_loop = {};  // Of a program that does nothing but allocate.
};

Suspects FindSuspects(const Replay& replay, const LoopTracker& tracker,
                      const StackHistories& histories);

}  // namespace vramtrace

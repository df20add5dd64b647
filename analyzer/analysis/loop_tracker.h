// Counts the turns of everything in a process that repeats: each line that allocates, each call of
// a pass, and each mark. Which of those are the program's steps is left to LoopChooser.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <deque>

#include "analysis/call_tree.h"
#include "analysis/turns.h"
#include "replay/change.h"
#include "replay/marks.h"

namespace vramtrace {

struct Loop {
  bool SharesThreadWith(const Loop& other) const {
    return thread == other.thread || (has_many_threads && other.has_many_threads);
  }
  // From 0, where each turn allocates as often as the one before, towards 1.
  double irregularity() const {
    return compared == 0 ? 0 : differences / static_cast<double>(compared);
  }

  Phase phase = Phase::kNone;
  bool is_marks = false;
  Turns turns = {};
  // Calls of different models from one line, as in a loop over layers, are one turn.
  uint64_t calls = 0;
  uint64_t last_call = 0;
  uint64_t allocations = 0;
  Span frees = {};  // The number of frees in the process, at its first turn and at its last.
  uint32_t thread = 0;
  bool has_many_threads = false;
  bool is_announced = false;  // The shim told of its turns. A pass in an older trace is not.

  // The rest serves the tracker.
  uint32_t last_thread = 0;
  uint64_t thread_allocations = 0;  // When the last turn began.
  uint64_t last_length = 0;
  double differences = 0;
  uint64_t compared = 0;
  uint64_t instructions = 0;  // A bit for each of the line's that has run in this turn.
  uint64_t updates = 0;       // LoopTracker's count of them, at the last call.
  int most_instructions = 0;
  uint64_t last_model = 0;
  uint64_t repeated_at = 0;  // When that was called, if this turn had called it before.
  absl::flat_hash_set<uint64_t> models = {};  // Those that this turn has called.

  void Serialize(auto& archive) {
    archive(phase, is_marks, turns, calls, last_call, allocations, frees, thread, has_many_threads,
            is_announced, last_thread, thread_allocations, last_length, differences, compared,
            instructions, updates, most_instructions, last_model, repeated_at, models);
  }
};

// Whether a block's native stack says more than its Python one. A tensor's is the operator's.
inline bool NeedsNativeStack(const Block& block) {
  return block.python_stack == 0 || block.role == Role::kDirect || block.role == Role::kPooled;
}

class LoopTracker {
 public:
  explicit LoopTracker(CallTree& tree) : tree_(tree) {}

  // References to loops stay valid.
  Loop& LoopOf(CallPath python, CallPath native);

  // These two take the blocks in use. The loop must be that of the block's stack.
  void Allocate(Loop& loop, const Change& change);
  void Free(const Change& change);
  void Fail(const Event& event) { SwitchTo(event.thread).has_failed = true; }
  void BeginPass(const Event& event);
  void AddMark(const Mark& mark);

  // Takes every allocation, in use or not, before Allocate does.
  void Advance(uint64_t time_us) { times_.Add(time_us); }

  const std::deque<Loop>& loops() const { return loops_; }
  uint64_t now() const { return times_.count(); }
  uint64_t TimeOf(uint64_t serial) const { return times_.StartOf(serial); }

  // The last serial of the work that is known to be complete: of set-up, of the last step, or
  // before the last mark. 0 if there is none.
  uint64_t settled() const { return settled_; }
  // From the latest turn of any pass or mark to the latest call of one. The calls within it belong
  // to one step.
  Span open_step() const { return open_step_; }

  void Serialize(auto& archive) {
    archive(loops_);
    archive.AllowPointersTo(loops_);
    archive(by_place_, thread_, thread_id_, other_threads_, times_, frees_, updates_,
            has_optimizer_, settled_, open_step_);
  }

 private:
  struct Thread {
    uint64_t allocations = 0;
    uint64_t last_stacks = 0;
    std::pair<uint32_t, Phase> pass = {};  // That its last event was in: the caller, and the phase.
    bool has_failed = false;               // In that pass.

    void Serialize(auto& archive) { archive(allocations, last_stacks, pass, has_failed); }
  };

  Loop& Find(uint64_t place, Phase phase, int marks);
  Thread& SwitchTo(uint32_t thread);
  bool Enters(Thread& thread, CallPath path);
  void BeginTurn(Loop& loop, uint64_t serial);

  CallTree& tree_;
  std::deque<Loop> loops_;
  absl::flat_hash_map<std::tuple<uint64_t, Phase, int>, Loop*> by_place_;
  Thread thread_;
  uint32_t thread_id_ = 0;
  absl::flat_hash_map<uint32_t, Thread> other_threads_;
  Turns times_;  // In microseconds, with a turn for each serial.
  uint64_t frees_ = 0;
  uint64_t updates_ = 0;  // Counts what ends a pass over a model's layers: a backward pass, say.
  bool has_optimizer_ = false;
  uint64_t settled_ = 0;
  Span open_step_;
};

}  // namespace vramtrace

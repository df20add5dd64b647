#include "analysis/loop_tracker.h"

#include <bit>
#include <cmath>
#include <utility>

namespace vramtrace {
namespace {

// A thread that has ended is never seen again, so the table is emptied now and then.
constexpr size_t kMostThreadStates = 4096;
constexpr size_t kMostLayers = 4096;

uint64_t StacksOf(const Change& change) {
  const Event& event = change.event;
  return uint64_t{event.python_stack} << 32 |
         (NeedsNativeStack(change.block) ? event.native_stack : 0);
}

}  // namespace

Loop& LoopTracker::Find(uint64_t place, Phase phase, int marks) {
  Loop*& loop = by_place_[{place, phase, marks}];
  if (loop == nullptr) loop = &loops_.emplace_back(Loop{.phase = phase, .is_marks = marks != 0});
  return *loop;
}

Loop& LoopTracker::LoopOf(CallPath python, CallPath native) {
  return Find(IsPass(python.phase) ? python.pass_caller : uint64_t{python.id} << 32 | native.id,
              python.phase, 0);
}

LoopTracker::Thread& LoopTracker::SwitchTo(uint32_t thread) {
  if (thread == thread_id_) [[likely]]
    return thread_;
  if (other_threads_.size() == kMostThreadStates) other_threads_.clear();
  other_threads_[std::exchange(thread_id_, thread)] = thread_;
  return thread_ = other_threads_[thread];
}

// Returns whether the thread has come to another pass, or has left one.
bool LoopTracker::Enters(Thread& thread, CallPath path) {
  const std::pair pass(path.pass_caller, IsPass(path.phase) ? path.phase : Phase::kNone);
  if (pass == thread.pass) return false;
  const Phase left = std::exchange(thread.pass, pass).second;
  const bool ends_step = left == Phase::kOptimizer || (left == Phase::kBackward && !has_optimizer_);
  if (!std::exchange(thread.has_failed, false) && ends_step) settled_ = now();
  return true;
}

void LoopTracker::BeginTurn(Loop& loop, uint64_t serial) {
  if (loop.turns.count() == 0) {
    loop.thread = thread_id_;
    loop.frees.first = frees_;
  } else if (loop.last_thread == thread_id_) {
    // Other threads' allocations would make every loop look irregular.
    const uint64_t length = thread_.allocations - loop.thread_allocations;
    if (length != loop.last_length && loop.last_length != 0) {
      const auto longer = static_cast<double>(std::max(length, loop.last_length));
      const auto shorter = static_cast<double>(std::min(length, loop.last_length));
      loop.differences += (longer - shorter) / (longer + shorter);
    }
    ++loop.compared;
    loop.last_length = length;
  } else {
    loop.has_many_threads = true;
  }
  loop.turns.Add(serial);
  loop.frees.last = frees_;
  loop.last_thread = thread_id_;
  loop.thread_allocations = thread_.allocations;
  if (IsPass(loop.phase) || loop.is_marks) open_step_ = {serial, serial};
}

void LoopTracker::Allocate(Loop& loop, const Change& change) {
  Thread& thread = SwitchTo(change.event.thread);
  const bool enters = Enters(thread, tree_.PathOf(change.block.python_stack));
  const uint64_t stacks = StacksOf(change);
  bool is_same_call = std::exchange(thread.last_stacks, stacks) == stacks;
  // A compiled function allocates and frees on several threads, so the shim tells its calls apart.
  if (change.event.api == Api::kPool && change.event.context != 0)
    is_same_call = change.event.context == protocol::kLaterInCall;
  ++thread.allocations;
  ++loop.allocations;

  if (IsPass(loop.phase)) {
    if ((enters && !loop.is_announced) || loop.turns.count() == 0) BeginTurn(loop, now());
    open_step_.last = now();
    return;
  }
  if (loop.phase == Phase::kSetUp) {
    settled_ = now();
    ++updates_;
  }
  // A line's turn begins when one of its instructions comes again, or there are more of them than
  // in the last turn: Python moves a call as it specialises the code. One operator may allocate
  // several blocks in a row.
  const uint64_t instruction = uint64_t{1} << change.block.python_stack % 64;
  const int so_far = std::popcount(loop.instructions);
  if (so_far == 0 || (!is_same_call && ((loop.instructions & instruction) != 0 ||
                                        so_far == loop.most_instructions))) {
    BeginTurn(loop, now());
    loop.most_instructions = std::max(loop.most_instructions, so_far);
    loop.instructions = 0;
  }
  loop.instructions |= instruction;
}

void LoopTracker::Free(const Change& change) {
  ++frees_;
  // A collection comes at any point, and says nothing of where a turn ends.
  if ((change.event.flags & protocol::kCollected) != 0) return;
  Thread& thread = SwitchTo(change.event.thread);
  Enters(thread, tree_.PathOf(change.event.python_stack));
  thread.last_stacks = StacksOf(change);
}

void LoopTracker::BeginPass(const Event& event) {
  const CallPath path = tree_.PathOf(event.python_stack);
  if (!IsPass(path.phase) || path.is_nested) return;
  Thread& thread = SwitchTo(event.thread);
  Enters(thread, {});
  Enters(thread, path);
  thread.last_stacks = 0;

  Loop& loop = LoopOf(path, {});
  loop.is_announced = true;
  ++loop.calls;
  open_step_.last = loop.last_call = now() + 1;
  if (path.phase == Phase::kOptimizer) has_optimizer_ = true;
  if (path.phase != Phase::kForward) ++updates_;

  const bool goes_on = std::exchange(loop.updates, updates_) == updates_ &&
                       loop.turns.count() > 0 && loop.last_thread == event.thread;
  const uint64_t last_model = std::exchange(loop.last_model, event.address);
  const uint64_t repeated_at = std::exchange(loop.repeated_at, 0);
  if (!goes_on || event.address == last_model || loop.models.size() == kMostLayers) {
    loop.models = {event.address};
    return BeginTurn(loop, now() + 1);
  }
  // One model may come again between layers, as a shared activation does. Two in a row are a turn.
  if (loop.models.insert(event.address).second) return;
  if (repeated_at == 0) {
    loop.repeated_at = now() + 1;
  } else {
    loop.models = {last_model, event.address};
    BeginTurn(loop, repeated_at);
  }
}

void LoopTracker::AddMark(const Mark& mark) {
  const CallPath path = tree_.PathOf(mark.python_stack);
  if (mark.kind == Mark::kEnd || IsPass(path.phase)) return;
  Thread& thread = SwitchTo(mark.thread);
  Enters(thread, path);
  thread.last_stacks = 0;
  BeginTurn(Find(uint64_t{path.id} << 32 | mark.site, Phase::kNone, 1 + mark.kind), now() + 1);
  settled_ = now();
}

}  // namespace vramtrace

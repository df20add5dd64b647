#include "hooks/xla/open_call.h"

#include <array>
#include <atomic>

#include "recorder/recorder.h"
#include "stacks/python_stack.h"

namespace vramtrace::shim::xla {
namespace {

// The stack of each open call, or 0. A call that finds no room is counted instead.
constinit std::array<std::atomic<uint32_t>, 8> g_stacks = {};
constinit std::atomic<int> g_calls_without_room = 0;
constinit std::atomic<bool> g_awaits_first_block = false;

// A Python function may be called back inside a call. Its own calls are part of the outer one.
constinit thread_local int t_depth = 0;

}  // namespace

OpenCall::OpenCall() {
  if (t_depth++ > 0) return;
  if (const Recording recording(Recording::kIfStarted); recording) {
    const PythonRuntime* python = FindPython();
    if (python != nullptr && python->phase() == PythonPhase::kRunning)
      stack_ = CapturePythonStack(*python);
  }
  if (stack_ == 0) return;
  g_awaits_first_block.store(true, std::memory_order_relaxed);
  for (size_t slot = 0; slot < g_stacks.size() && slot_ < 0; ++slot) {
    uint32_t none = 0;
    if (g_stacks[slot].compare_exchange_strong(none, stack_)) slot_ = static_cast<int>(slot);
  }
  if (slot_ < 0) ++g_calls_without_room;
}

OpenCall::~OpenCall() {
  --t_depth;
  if (slot_ >= 0) {
    g_stacks[static_cast<size_t>(slot_)] = 0;
  } else if (stack_ != 0) {
    --g_calls_without_room;
  }
}

uint32_t OpenCall::Stack() {
  uint32_t only = 0;
  for (const std::atomic<uint32_t>& slot : g_stacks) {
    const uint32_t stack = slot.load(std::memory_order_relaxed);
    if (stack != 0 && only != 0 && stack != only) return 0;
    if (stack != 0) only = stack;
  }
  return g_calls_without_room.load(std::memory_order_relaxed) == 0 ? only : 0;
}

uint32_t OpenCall::TakePlace() {
  return g_awaits_first_block.exchange(false, std::memory_order_relaxed) ? protocol::kFirstOfCall
                                                                         : protocol::kLaterInCall;
}

}  // namespace vramtrace::shim::xla

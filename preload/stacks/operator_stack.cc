#include "stacks/operator_stack.h"

#include <array>
#include <atomic>
#include <cstring>

#include "base/per_thread.h"
#include "base/slow_lock.h"
#include "protocol/operator_frames.h"
#include "recorder/recorder.h"
#include "stacks/frames.h"
#include "stacks/python_code.h"
#include "stacks/python_stack.h"

namespace vramtrace::shim {
namespace {

// An operator or an autograd node that is running. The name is copied, since a greenlet switch may
// move the record off the stack.
struct Running {
  void Begin(const void* its_record, const char* its_name) {
    record = its_record;
    const size_t length = strnlen(its_name, name.size() - 1);
    std::memcpy(name.data(), its_name, length);
    name[length] = '\0';
  }

  const void* record;
  std::array<char, 128> name;
};

// What a thread is running, with one level for each nested autograd node. Level 0 is outside any
// node. Nodes nest when one calls backward() itself, as a checkpoint's does.
struct Levels {
  struct Level {
    Running node;
    NodeId id;
    Running op;
  };

  void Retire() { depth = 0, levels[0] = {}; }
  Level& top() { return levels[depth]; }

  size_t depth;
  std::array<Level, 64> levels;
};

// The size of the two tables below. Both are direct-mapped: a new entry overwrites an old one.
constexpr size_t kEntries = 1 << 17;

// For each autograd node, the Python stack of the forward call that made it (low half), and a hash
// of the node's id to check against (high half).
constinit std::array<std::atomic<uint64_t>, kEntries> g_forward_calls{};

// A Python frame's contents, kept so that it can be published again under another caller. The
// SlowLock guards the table.
struct KeptFrame {
  uint32_t id;
  uint32_t caller;
  uint32_t code;
  uint32_t line;
};
constinit std::array<KeptFrame, kEntries> g_kept_frames{};

constinit InternTable g_grafts(16);
constinit std::atomic<bool> g_refused = false;

struct Place {
  std::atomic<uint64_t>& entry;
  uint64_t tag;
};

// One thread's nodes get consecutive entries, so that they do not overwrite each other.
Place PlaceOf(NodeId node) {
  const uint64_t start = Mix(node.thread, g_process_epoch.load(std::memory_order_relaxed));
  const auto number = static_cast<uint64_t>(node.number);
  return {g_forward_calls[(start + number) % kEntries], Mix(start, number) >> 32};
}

// The stack of the forward call that made the node, or 0. An operator that changes a view makes
// several nodes but is noted only for the first, so the few nodes before this one are tried too.
uint32_t ForwardStack(NodeId node) {
  constexpr int kMostNodesOfOneCall = 4;
  for (int i = 0; i < kMostNodesOfOneCall && node.number >= 0; ++i, --node.number) {
    const Place place = PlaceOf(node);
    const uint64_t entry = place.entry.load(std::memory_order_relaxed);
    if (entry >> 32 == place.tag) return static_cast<uint32_t>(entry);
  }
  return 0;
}

uint32_t Push(uint32_t stack, uint32_t code, uint32_t line) {
  return stack == 0 ? 0 : PushFrame(stack, code, line);
}

// Copies the frames of the stack `forward` on top of `stack`. Of a very deep one, only the
// innermost are copied.
uint32_t Graft(uint32_t stack, uint32_t forward) {
  const Key key{uint64_t{stack} << 32 | forward, g_process_epoch.load(std::memory_order_relaxed)};
  if (const uint64_t known = g_grafts.Find(key)) return static_cast<uint32_t>(known);
  static std::array<KeptFrame, 256> frames;
  const SlowLock lock;
  size_t count = 0;
  while (forward != 0 && g_kept_frames[forward % kEntries].id == forward && count < frames.size()) {
    frames[count] = g_kept_frames[forward % kEntries];
    forward = frames[count++].caller;
  }
  while (count-- > 0) stack = Push(stack, frames[count].code, frames[count].line);
  if (stack != 0) g_grafts.Set(key, stack);
  return stack;
}

}  // namespace

void BeginOperator(const void* record, const char* name) {
  Levels* levels = PerThread<Levels>::Get();
  if (levels != nullptr && levels->top().op.record == nullptr) levels->top().op.Begin(record, name);
}

void BeginNode(const void* record, const char* name) {
  Levels* levels = PerThread<Levels>::Get();
  if (levels == nullptr || levels->depth + 1 == levels->levels.size()) return;
  Levels::Level& level = levels->levels[++levels->depth];
  level = {};
  level.node.Begin(record, name);
}

// Only the first id counts, since a node may run another inside it, as CopySlices does.
void IdentifyNode(NodeId node) {
  Levels* levels = PerThread<Levels>::GetIfCreated();
  if (levels != nullptr && levels->top().id.number < 0) levels->top().id = node;
}

void EndRecord(const void* record) {
  Levels* levels = PerThread<Levels>::GetIfCreated();
  if (levels == nullptr) return;
  if (levels->top().op.record == record) levels->top().op.record = nullptr;
  if (levels->top().node.record == record) --levels->depth;
}

void NoteForwardCall(NodeId node) {
  const Recording recording(Recording::kIfStarted);
  const PythonRuntime* python = recording ? FindPython() : nullptr;
  if (python == nullptr || python->phase() != PythonPhase::kRunning) return;
  const Place place = PlaceOf(node);
  place.entry.store(place.tag << 32 | CapturePythonStack(*python), std::memory_order_relaxed);
}

[[gnu::noinline]] uint32_t WithOperatorFrames(uint32_t python_stack) {
  if (g_refused.load(std::memory_order_relaxed)) {
    static constinit Notice notice;
    notice.Give("operators are missing: this PyTorch's profiler has an unknown layout");
  }
  Levels* levels = PerThread<Levels>::GetIfCreated();
  if (levels == nullptr) return python_stack;
  const auto& [node, id, op] = levels->top();
  uint32_t stack = python_stack;
  if (node.record != nullptr) {
    stack = Push(stack, InternPseudoCode(protocol::kForwardMarkerFile, node.name.data()), 0);
    stack = Graft(stack, ForwardStack(id));
  }
  if (op.record != nullptr) {
    stack = Push(stack, InternPseudoCode(protocol::kOperatorFile, op.name.data()), 0);
  }
  return stack != 0 ? stack : python_stack;
}

void KeepFrame(uint32_t id, const protocol::Frame& frame) {
  const SlowLock lock;
  g_kept_frames[id % kEntries] = {id, frame.caller, static_cast<uint32_t>(frame.owner),
                                  static_cast<uint32_t>(frame.position)};
}

void RefuseOperators() { g_refused = true; }

}  // namespace vramtrace::shim

#include "stacks/python_stack.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/per_thread.h"
#include "recorder/recorder.h"
#include "stacks/frames.h"
#include "stacks/left_out.h"
#include "stacks/python_code.h"
#include "stacks/python_lines.h"
#include "stacks/stack_check.h"

namespace vramtrace::shim {
namespace {

// A stack deeper than kMaxFrames keeps its outermost kOuterFrames, and the rest from its inner end.
constexpr size_t kMaxFrames = 1024;
constexpr size_t kOuterFrames = 256;
constexpr size_t kRecentStacks = 8192;

// What identifies a frame. It is read from the frame alone, since touching the code object could
// miss the processor's cache.
struct RawFrame {
  static constexpr uintptr_t kTags = 3;

  const char* code() const { return reinterpret_cast<const char*>(code_and_owner & ~kTags); }

  // The code object's address, with the frame's owner in the low bits. The owner decides whether a
  // frame that has not started is shown.
  uintptr_t code_and_owner;
  intptr_t instruction;

  // Uses & and not &&, so that it compiles without a branch.
  bool operator==(const RawFrame& other) const {
    return (static_cast<int>(code_and_owner == other.code_and_owner) &
            (instruction == other.instruction)) != 0;
  }
};

// One thread's cache of Python stacks. A stack is looked up by a hash of all its frames, which
// takes one probe however many have changed. Consecutive stacks mostly share their outer frames, so
// the hash and the id of each level of the last stack are kept.
struct ThreadStacks {
  struct Recent {
    Key digest;
    uint32_t stack;
  };

  size_t last_depth;
  size_t interned_depth;
  std::array<RawFrame, kMaxFrames> last;  // Outermost first.

  // Entry N is for the outermost N frames of the last stack. The ids are valid up to
  // `interned_depth`.
  std::array<Key, kMaxFrames + 1> digests;
  std::array<uint32_t, kMaxFrames + 1> ids;

  std::array<const void*, kMaxFrames> walked;  // Innermost first.
  std::array<Recent, kRecentStacks> recent;
};

constinit thread_local uint32_t t_inherited = 0;
constinit thread_local uint64_t t_inherited_in = 0;

template <size_t kVersion>
class Walker {
 public:
  static uint32_t Capture(const PythonRuntime& python, const void* thread, ThreadStacks& stacks) {
    // Most stacks are as deep as the last one, so the walk compares frames on that guess. The
    // comparison is free, as the processor is waiting for the next frame's pointer anyway.
    const size_t last_depth = stacks.last_depth;
    size_t depth = 0;
    size_t changed = 0;
    for (const void* frame = InnermostFrame(kLayout, thread); frame != nullptr;
         frame = Previous(frame)) {
      if (!IsPythons(frame)) continue;
      if (depth == kMaxFrames) [[unlikely]]
        return CaptureEnds(python, frame, stacks);
      stacks.walked[depth++] = frame;
      changed = stacks.last[(last_depth - depth) % kMaxFrames] == Read(frame) ? changed : depth;
    }
    const auto from_outside = [&](size_t level) { return stacks.walked[depth - 1 - level]; };

    const size_t comparable = std::min(depth, last_depth);
    size_t level = depth == last_depth ? depth - changed : 0;
    while (level < comparable && stacks.last[level] == Read(from_outside(level))) ++level;
    stacks.interned_depth = std::min(stacks.interned_depth, level);
    stacks.last_depth = depth;
    Key digest = stacks.digests[level];
    for (; level < depth; ++level) {
      const RawFrame frame = stacks.last[level] = Read(from_outside(level));
      digest.Absorb(frame.code_and_owner);
      digest.Absorb(static_cast<uint64_t>(frame.instruction));
      stacks.digests[level + 1] = digest;
    }
    if (stacks.interned_depth == depth) return stacks.ids[depth];
    ThreadStacks::Recent& recent = stacks.recent[digest.low % kRecentStacks];
    if (recent.digest == digest) return recent.stack;

    uint32_t stack = stacks.ids[stacks.interned_depth];
    while (stacks.interned_depth < depth) {
      if (!Extend(python, from_outside(stacks.interned_depth), stack)) return 0;
      stacks.ids[++stacks.interned_depth] = stack;
    }
    recent = {digest, stack};
    return stack;
  }

 private:
  static constexpr const PythonLayout& kLayout = kPythonLayouts[kVersion];
  static constexpr bool kHasOwner = kLayout.frame_owner != kAbsent;

  static char Owner(const void* frame) { return Field<char>(frame, kLayout.frame_owner); }

  static bool IsPythons(const void* frame) {
    return !kHasOwner || Owner(frame) < kFirstNonPythonOwner;
  }

  static const void* Previous(const void* frame) {
    return Field<const void*>(frame, kLayout.frame_previous);
  }

  // Captures a stack that is too deep. `walked` is full, and `frame` is the next frame. The outer
  // part of `walked` becomes a circular buffer, which ends up with the outermost frames.
  [[gnu::noinline]] static uint32_t CaptureEnds(const PythonRuntime& python, const void* frame,
                                                ThreadStacks& stacks) {
    constexpr size_t kInnerFrames = kMaxFrames - kOuterFrames;
    static constinit Notice notice;
    notice.Give(
        "some Python stacks are over %zu frames deep; only the innermost %zu and the "
        "outermost %zu are kept",
        kMaxFrames, kInnerFrames, kOuterFrames);
    const auto outer = [&](size_t index) -> const void*& {
      return stacks.walked[kInnerFrames + index % kOuterFrames];
    };
    size_t left_out = 0;
    for (; frame != nullptr; frame = Previous(frame)) {
      if (IsPythons(frame)) outer(left_out++) = frame;
    }
    uint32_t stack = stacks.ids[0];
    for (size_t index = left_out + kOuterFrames; index-- > left_out;) {
      if (!Extend(python, outer(index), stack)) return 0;
    }
    stack = PushLeftOut(stack);
    for (size_t index = kInnerFrames; index-- > 0;) {
      if (stack == 0 || !Extend(python, stacks.walked[index], stack)) return 0;
    }
    return PushLeftOutCount(stack, left_out);
  }

  static RawFrame Read(const void* frame) {
    static_assert(kFirstNonPythonOwner <= RawFrame::kTags + 1);
    // Python keeps tags of its own in the low bits of the code pointer.
    const uintptr_t code = Field<uintptr_t>(frame, kLayout.frame_code) & ~RawFrame::kTags;
    if (!kHasOwner) return {code, Field<int>(frame, kLayout.frame_instruction)};
    return {code | static_cast<uint8_t>(Owner(frame)),
            Field<intptr_t>(frame, kLayout.frame_instruction)};
  }

  // Puts the frame on top of `stack`, unless Python itself would not show it. False on failure.
  static bool Extend(const PythonRuntime& python, const void* frame, uint32_t& stack) {
    const RawFrame raw = Read(frame);
    const char* code = raw.code();
    if (code == nullptr || TypeOfObject(kLayout, code) != python.code_type) return true;
    // The code is interned even if the frame is hidden, so that its deallocation invalidates the
    // cached stacks.
    const uint32_t owner = InternCode(python, code);
    if (owner == 0) return false;

    intptr_t offset = 0;
    if constexpr (kHasOwner) {
      offset = raw.instruction - BytecodeOf(kLayout, frame, code);
      const bool started = offset >= 2 * intptr_t{Field<int>(code, kLayout.code_first_traceable)};
      if (!started && Owner(frame) != kOwnedByGenerator) return true;
    } else {
      offset = raw.instruction * kLayout.instruction_bytes;
    }
    stack = InternFrame(stack, protocol::FrameKind::kPython, owner, static_cast<uint32_t>(offset),
                        [&] { return LineOf(kLayout, code, owner, static_cast<int>(offset)); });
    return stack != 0;
  }
};

// One walker for each layout, so that its offsets are constants.
constexpr auto kWalkers = []<size_t... kVersions>(std::index_sequence<kVersions...>) {
  return std::array{&Walker<kVersions>::Capture...};
}(std::make_index_sequence<kPythonLayouts.size()>());

}  // namespace

[[gnu::noinline]] uint32_t CapturePythonStack(const PythonRuntime& python) {
  if (python.layout == nullptr) {
    static constinit Notice notice;
    notice.Give(
        "Python lines are missing: vramtrace reads the usual builds of CPython 3.%d to 3.%d, and "
        "this is %.*s",
        kPythonLayouts.front().minor_version, kPythonLayouts.back().minor_version,
        static_cast<int>(std::strcspn(python.version, "(|") - 1), python.version);
    return 0;
  }
  const uint32_t root = InheritedPythonStack();
  const void* thread = python.this_thread_state();
  ThreadStacks* stacks = thread == nullptr ? nullptr : PerThread<ThreadStacks>::Get();
  if (stacks == nullptr) return root;
  const uint64_t epoch = CodeGeneration() + g_frames.generation();  // A fork changes it too.
  if (const Key base{epoch, root}; stacks->digests[0] != base) {
    stacks->digests[0] = base;
    stacks->ids[0] = root;
    stacks->last_depth = 0;
  }
  const auto version = static_cast<size_t>(python.layout - kPythonLayouts.data());
  const uint32_t stack = kWalkers[version](python, thread, *stacks);
  if (config().check_stacks) check::ComparePython(stack, root, thread);
  return stack;
}

uint32_t InheritedPythonStack() {
  return t_inherited_in == g_process_epoch.load(std::memory_order_relaxed) ? t_inherited : 0;
}

void InheritPythonStack(uint32_t stack) {
  t_inherited = stack;
  t_inherited_in = g_process_epoch.load(std::memory_order_relaxed);
}

}  // namespace vramtrace::shim

#include "stacks/native_stack.h"

#include <cstring>

#include "base/per_thread.h"
#include "base/side_stack.h"
#include "base/slow_lock.h"
#include "loader/module.h"
#include "loader/real_function.h"
#include "recorder/definitions.h"
#include "recorder/recorder.h"
#include "stacks/frames.h"
#include "stacks/left_out.h"
#include "stacks/python_runtime.h"
#include "stacks/stack_cache.h"
#include "stacks/stack_check.h"
#include "stacks/unwinder.h"

namespace vramtrace::shim {
namespace {

struct ThreadCache {
  uint64_t epoch;  // 0 until `stacks` has first been cleared.
  StackCache stacks;
};

constinit Definitions g_modules(protocol::RecordKind::kModule, 12);
constinit Unwound g_unwound{};  // The SlowLock guards it.

// A module's key is its address, name and build id together, since a different library can later be
// loaded at the same address or under the same name.
Key Identify(const LoadedModule& module) {
  Key key{module.bias(), 0};
  for (const char* c = module.name(); *c != '\0'; ++c) key.Absorb(static_cast<uint8_t>(*c));
  for (const std::byte byte : module.build_id()) key.Absorb(static_cast<uint8_t>(byte));
  // Without a build id, it cannot be told from a module that was there before an unload, so each
  // unload gives it a new key.
  if (module.build_id().empty()) key.Absorb(g_unload_count.load(std::memory_order_acquire));
  return key;
}

uint32_t InternModule(const LoadedModule& module, uintptr_t address) {
  static protocol::PathBuffer path;
  const Key key = Identify(module);
  if (const uint32_t id = g_modules.Find(key)) return id;
  LookForPythonAgain();
  const char* name = module.Path(address, path);
  const protocol::ModuleHead head{static_cast<uint32_t>(module.build_id().size())};
  return g_modules.Define(
      key, {BytesOf(head), module.build_id(), std::as_bytes(std::span(name, std::strlen(name)))});
}

// Puts the frames from level `end`, exclusive, down to `begin` on top of `stack`. False on failure.
bool InternLevels(const Unwound& unwound, size_t begin, size_t end, uint32_t& stack) {
  for (size_t level = end; level-- > begin;) {
    const uintptr_t address = unwound.AddressAt(level);
    const auto* code = reinterpret_cast<const void*>(address);
    if (InShim(code)) continue;
    uint32_t owner = 0;  // Stays 0 for generated code.
    uint64_t offset = address;
    const bool in_module = VisitModuleAt(code, [&](const LoadedModule& module) {
      owner = InternModule(module, address);
      offset -= module.bias();
    });
    if (in_module && owner == 0) return false;
    stack = InternFrame(stack, protocol::FrameKind::kNative, owner, offset, [&] { return offset; });
    if (stack == 0) return false;
  }
  return true;
}

uint32_t InternStack(const Unwound& unwound) {
  uint32_t stack = 0;
  const size_t left_out = unwound.left_out();
  if (left_out == 0) return InternLevels(unwound, 0, unwound.depth, stack) ? stack : 0;
  if (!InternLevels(unwound, kInnerNativeFrames + left_out, unwound.depth, stack)) return 0;
  stack = PushLeftOut(stack);
  if (stack == 0 || !InternLevels(unwound, 0, kInnerNativeFrames, stack)) return 0;
  return PushLeftOutCount(stack, left_out);
}

uint32_t UnwindAndRemember(const void* anchor, const void* caller, StackCache& cache) {
  const bool can_unwind = LoadUnwinder();
  const SlowLock lock;
  if (can_unwind) {
    Unwind(anchor, g_unwound);
  } else {
    static constinit Notice notice;
    notice.Give("libunwind.so.8 could not be loaded, so native stacks hold only the direct caller");
    g_unwound.Clear();
    g_unwound.AddAddress(reinterpret_cast<uintptr_t>(caller) - 1);
  }
  const uint32_t stack = InternStack(g_unwound);
  if (stack != 0 && g_unwound.has_words()) {
    cache.Add(anchor, {g_unwound.words.data(), g_unwound.word_count}, stack);
  }
  return stack;
}

[[gnu::noinline]] uint32_t CaptureNewStack(const void* anchor, const void* caller,
                                           StackCache& cache) {
  return OnSideStack([&] { return UnwindAndRemember(anchor, caller, cache); });
}

[[gnu::noinline]] uint32_t CheckCachedStack(const void* anchor, uint32_t cached) {
  OnSideStack([&] {
    const SlowLock lock;
    Unwind(anchor, g_unwound);
    const uint32_t stack = InternStack(g_unwound);
    // Once the table of frames has been cleared, one stack can have two ids, and the comparison
    // means nothing.
    if (g_frames.generation() == 0) check::CompareNative(cached, stack);
  });
  return cached;
}

uint32_t UseCached(const void* anchor, uint32_t stack) {
  return config().check_stacks ? CheckCachedStack(anchor, stack) : stack;
}

[[gnu::noinline]] uint32_t CaptureUnexpected(const void* anchor, const void* caller,
                                             StackCache& cache) {
  const uint32_t stack = cache.FindUnexpected(anchor);
  return stack != 0 ? UseCached(anchor, stack) : CaptureNewStack(anchor, caller, cache);
}

uint32_t CaptureWith(const void* anchor, const void* caller, StackCache& cache) {
  const uint32_t stack = cache.FindExpected(anchor);
  return stack != 0 ? UseCached(anchor, stack) : CaptureUnexpected(anchor, caller, cache);
}

// Changes after a fork or an unload, either of which makes cached stacks stale.
uint64_t Epoch() {
  return 1 + g_process_epoch.load(std::memory_order_relaxed) +
         g_unload_count.load(std::memory_order_acquire);
}

// The slow path: creates the thread's cache, or clears it if it is stale.
[[gnu::noinline]] uint32_t CaptureSlowly(const void* anchor, const void* caller) {
  ThreadCache* cache = PerThread<ThreadCache>::Get();
  if (cache == nullptr) return 0;
  CatchUpWithUnloads();
  if (const uint64_t epoch = Epoch(); cache->epoch != epoch) {
    cache->stacks.Clear();
    cache->epoch = epoch;
  }
  return CaptureWith(anchor, caller, cache->stacks);
}

bool IsInProgram(uintptr_t address) {
  bool in_program = false;
  VisitModuleAt(reinterpret_cast<const void*>(address),
                [&](const LoadedModule& module) { in_program = *module.name() == '\0'; });
  return in_program;
}

// Whether the stack, from the innermost frame out, is: the present hook, only libraries, another
// hook, and then `its_caller`.
bool PassesThroughHook(const Unwound& unwound, const void* its_caller) {
  const size_t depth = std::min({unwound.depth, unwound.ordinary_depth, kInnerNativeFrames});
  const auto in_shim = [&](size_t level) {
    return InShim(reinterpret_cast<const void*>(unwound.AddressAt(level)));
  };
  size_t level = 0;
  while (level < depth && in_shim(level)) ++level;
  for (; level < depth && !in_shim(level); ++level) {
    if (IsInProgram(unwound.AddressAt(level))) return false;
  }
  while (level < depth && in_shim(level)) ++level;
  return level < depth && unwound.AddressAt(level) + 1 == reinterpret_cast<uintptr_t>(its_caller);
}

}  // namespace

[[gnu::noinline]] bool IsServingHook(const void* its_caller) {
  const void* anchor = __builtin_frame_address(0);
  const KeepErrno keep_errno;
  return OnSideStack([&] {
    if (!LoadUnwinder()) return false;
    const SlowLock lock;
    Unwind(anchor, g_unwound);
    return PassesThroughHook(g_unwound, its_caller);
  });
}

// All rare work is in functions that are not inlined, so that a cache hit needs to save no
// registers.
[[gnu::noinline, gnu::flatten]] uint32_t CaptureNativeStack(const void* caller) {
  const void* anchor = __builtin_frame_address(0);
  ThreadCache* cache = PerThread<ThreadCache>::GetIfCreated();
  uint32_t stack = 0;
  if (cache == nullptr || g_closes_under_way.load(std::memory_order_acquire) != 0 ||
      cache->epoch != Epoch()) [[unlikely]] {
    stack = CaptureSlowly(anchor, caller);
  } else {
    stack = CaptureWith(anchor, caller, cache->stacks);
  }
  // Prevents a tail call, which would pop the frame that `anchor` points to.
  asm volatile("" : "+r"(stack));
  return stack;
}

}  // namespace vramtrace::shim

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
#include "stacks/python_runtime.h"
#include "stacks/stack_cache.h"
#include "stacks/stack_check.h"
#include "stacks/unwinder.h"

namespace vramtrace::shim {
namespace {

struct ThreadCache {
  uint64_t epoch;
  StackCache stacks;
};

constinit Definitions g_modules(protocol::RecordKind::kModule, 12);

// Another library can come to be at the same address, or under the same name.
Key Identify(const LoadedModule& module) {
  Key key{module.bias(), 0};
  for (const char* c = module.name(); *c != '\0'; ++c) key.Absorb(static_cast<uint8_t>(*c));
  for (const std::byte byte : module.build_id()) key.Absorb(static_cast<uint8_t>(byte));
  // Without a build id, nothing tells it from what was there before an unload.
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

uint32_t InternStack(std::span<const uintptr_t> addresses) {
  uint32_t stack = 0;
  for (auto address = addresses.rbegin(); address != addresses.rend(); ++address) {
    const auto* code = reinterpret_cast<const void*>(*address);
    if (InShim(code)) continue;
    uint32_t owner = 0;  // Stays 0 for generated code.
    uint64_t offset = *address;
    const bool in_module = VisitModuleAt(code, [&](const LoadedModule& module) {
      owner = InternModule(module, *address);
      offset -= module.bias();
    });
    if (in_module && owner == 0) return 0;
    stack = InternFrame(stack, protocol::FrameKind::kNative, owner, offset, [&] { return offset; });
    if (stack == 0) return 0;
  }
  return stack;
}

uint32_t UnwindAndRemember(const void* anchor, const void* caller, StackCache& cache) {
  static Unwound unwound;
  const bool can_unwind = LoadUnwinder();
  const SlowLock lock;
  if (!can_unwind) {
    static constinit Notice notice;
    notice.Give("libunwind.so.8 could not be loaded, so native stacks hold only the direct caller");
    const uintptr_t address = reinterpret_cast<uintptr_t>(caller) - 1;
    return InternStack({&address, 1});
  }
  Unwind(anchor, unwound);
  const uint32_t stack = InternStack({unwound.addresses.data(), unwound.depth});
  if (stack != 0 && unwound.word_count != 0) {
    cache.Add(anchor, {unwound.words.data(), unwound.word_count}, stack);
  }
  return stack;
}

[[gnu::noinline]] uint32_t CaptureNewStack(const void* anchor, const void* caller,
                                           StackCache& cache) {
  return OnSideStack([&] { return UnwindAndRemember(anchor, caller, cache); });
}

[[gnu::noinline]] uint32_t CheckCachedStack(const void* anchor, uint32_t cached) {
  static Unwound unwound;
  OnSideStack([&] {
    const SlowLock lock;
    Unwind(anchor, unwound);
    const uint32_t stack = InternStack({unwound.addresses.data(), unwound.depth});
    // Once the table of frames has started afresh, one stack can have two ids.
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

uint64_t Epoch() {
  return g_process_epoch.load(std::memory_order_relaxed) +
         g_unload_count.load(std::memory_order_acquire);
}

[[gnu::noinline]] uint32_t CaptureWithCare(const void* anchor, const void* caller) {
  ThreadCache* cache = PerThread<ThreadCache>::Get();
  if (cache == nullptr) return 0;
  CatchUpWithUnloads();
  if (const uint64_t epoch = Epoch(); cache->epoch != epoch) {
    cache->stacks.Clear();
    cache->epoch = epoch;
  }
  return CaptureWith(anchor, caller, cache->stacks);
}

}  // namespace

// Whatever calls another function is kept out of the usual case, which then saves no registers.
[[gnu::noinline, gnu::flatten]] uint32_t CaptureNativeStack(const void* caller) {
  const void* anchor = __builtin_frame_address(0);
  ThreadCache* cache = PerThread<ThreadCache>::GetIfCreated();
  uint32_t stack = 0;
  if (cache == nullptr || g_closes_under_way.load(std::memory_order_acquire) != 0 ||
      cache->epoch != Epoch()) [[unlikely]] {
    stack = CaptureWithCare(anchor, caller);
  } else {
    stack = CaptureWith(anchor, caller, cache->stacks);
  }
  // A tail call would give up the frame that the anchor names.
  asm volatile("" : "+r"(stack));
  return stack;
}

}  // namespace vramtrace::shim

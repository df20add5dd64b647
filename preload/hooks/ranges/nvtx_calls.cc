// The hooks of NVTX's marks and ranges. Each passes the call on to the other tool, if there is one.
#include <array>
#include <atomic>
#include <span>

#include "base/intern_table.h"
#include "base/slow_lock.h"
#include "events/record_event.h"
#include "hooks/ranges/nvtx.h"
#include "hooks/ranges/nvtx_names.h"
#include "hooks/ranges/owner.h"

namespace vramtrace::shim::nvtx {
namespace {

using protocol::Action;

constinit std::atomic<uint64_t> g_ranges_started = 0;

constinit InternTable g_library_domains(10);

bool IsLibraryDomain(Handle domain = 0) {
  return domain != 0 && g_library_domains.Find({domain, 0}) != 0;
}

void Record(Original tool, Action action, uint64_t id, const char* label, Handle domain = 0) {
  if (IsLibraryDomain(domain)) return;
  // A domain's handle is inverted to make its `stream`: another tool's handles may be small
  // numbers, which would collide with kNvtxMarks and the like.
  RecordMark(action, domain == 0 ? protocol::kNvtxMarks : ~domain, id, label, tool.caller);
}

// The hooks, for the default domain (Calls<>) and for a named one (Calls<Handle>), whose handle is
// the first argument.
template <typename... Domain>
struct Calls {
  template <typename Message>
  static void Mark(Original tool, Domain... domain, Message message) {
    Record(tool, Action::kMark, 0, Text(message).get(), domain...);
    tool.CallIfAny(domain..., message);
  }

  template <typename Message>
  static int Push(Original tool, Domain... domain, Message message) {
    Record(tool, Action::kBeginRegion, 0, Text(message).get(), domain...);
    return tool.CallOr(kNoDepth, domain..., message);
  }

  static int Pop(Original tool, Domain... domain) {
    Record(tool, Action::kEndRegion, 0, nullptr, domain...);
    return tool.CallOr(kNoDepth, domain...);
  }

  // Ids are recorded plus 1, since a tool may give out 0, which in a trace means a pushed range.
  template <typename Message>
  static uint64_t Start(Original tool, Domain... domain, Message message) {
    const uint64_t id =
        tool.CallOr(IsLibraryDomain(domain...) ? 0 : ++g_ranges_started, domain..., message);
    Record(tool, Action::kBeginRegion, id + 1, Text(message).get(), domain...);
    return id;
  }

  static void End(Original tool, Domain... domain, uint64_t id) {
    Record(tool, Action::kEndRegion, id + 1, nullptr, domain...);
    tool.CallIfAny(domain..., id);
  }
};

template <typename Message>
Handle RegisterString(Original tool, Handle domain, Message message) {
  const Text text(message);
  const Handle handle = tool.CallOr(HandleFor(text.get()), domain, message);
  if (handle != 0) Register(handle, text.get());
  return handle;
}

template <typename Message>
Handle CreateDomain(Original tool, Message name) {
  const Text text(name);
  if (!IsLibraryDomainName(text.get())) return tool.CallOr(HandleFor(text.get()), name);
  // XLA's domain, TSL, gets no handle from us: with one, XLA sends its annotations to NVTX and no
  // longer to its own profiler. Other libraries call NVTX either way, and need a handle by which
  // their ranges can be told from the user's.
  const Handle handle = tool.CallOr(SameText(text.get(), "TSL") ? 0 : HandleFor(text.get()), name);
  const SlowLock lock;
  g_library_domains.Set({handle, 0}, 1);
  return handle;
}

struct Hook {
  int module;
  uint32_t call;
  void* (*in_front_of)(void* tool);
};

template <auto kHook>
void* InFrontOf(void* tool) {
  using Pool = Thunks<kHook, 2>;
  return tool != nullptr ? Pool::For(tool) : Pool::ForNothing();
}

using Core = Calls<>;
using InDomain = Calls<Handle>;
using Ex = const Attributes*;
using A = const char*;
using W = const wchar_t*;

constexpr auto kHooks = std::to_array<Hook>({
    {kCoreModule, kMarkEx, InFrontOf<&Core::Mark<Ex>>},
    {kCoreModule, kMarkA, InFrontOf<&Core::Mark<A>>},
    {kCoreModule, kMarkW, InFrontOf<&Core::Mark<W>>},
    {kCoreModule, kRangeStartEx, InFrontOf<&Core::Start<Ex>>},
    {kCoreModule, kRangeStartA, InFrontOf<&Core::Start<A>>},
    {kCoreModule, kRangeStartW, InFrontOf<&Core::Start<W>>},
    {kCoreModule, kRangeEnd, InFrontOf<&Core::End>},
    {kCoreModule, kRangePushEx, InFrontOf<&Core::Push<Ex>>},
    {kCoreModule, kRangePushA, InFrontOf<&Core::Push<A>>},
    {kCoreModule, kRangePushW, InFrontOf<&Core::Push<W>>},
    {kCoreModule, kRangePop, InFrontOf<&Core::Pop>},
    {kDomainModule, kDomainMarkEx, InFrontOf<&InDomain::Mark<Ex>>},
    {kDomainModule, kDomainRangeStartEx, InFrontOf<&InDomain::Start<Ex>>},
    {kDomainModule, kDomainRangeEnd, InFrontOf<&InDomain::End>},
    {kDomainModule, kDomainRangePushEx, InFrontOf<&InDomain::Push<Ex>>},
    {kDomainModule, kDomainRangePop, InFrontOf<&InDomain::Pop>},
    {kDomainModule, kDomainRegisterStringA, InFrontOf<&RegisterString<A>>},
    {kDomainModule, kDomainRegisterStringW, InFrontOf<&RegisterString<W>>},
    {kDomainModule, kDomainCreateA, InFrontOf<&CreateDomain<A>>},
    {kDomainModule, kDomainCreateW, InFrontOf<&CreateDomain<W>>},
});

// The function pointer through which NVTX makes that call, or null if this copy of NVTX is too old
// to have it.
void** SlotOf(const Hook& hook, GetTable* get_table) {
  const auto* callbacks = static_cast<const Callbacks*>(get_table(kCallbacksTable));
  void*** entries = nullptr;
  unsigned count = 0;
  const bool has_it = callbacks != nullptr && callbacks->size >= sizeof(Callbacks) &&
                      callbacks->get_slots(hook.module, &entries, &count) != 0 && hook.call < count;
  return has_it ? entries[hook.call] : nullptr;
}

}  // namespace

int Attach(Original tool, GetTable* get_table) {
  std::array<void*, kHooks.size()> before{};
  for (size_t i = 0; i < kHooks.size(); ++i) {
    if (void** slot = SlotOf(kHooks[i], get_table)) before[i] = *slot;
  }
  const int attached = tool.CallOr(1, get_table);
  for (size_t i = 0; attached != 0 && i < kHooks.size(); ++i) {
    if (void** slot = SlotOf(kHooks[i], get_table)) {
      *slot = kHooks[i].in_front_of(*slot != before[i] ? *slot : nullptr);
    }
  }
  return attached;
}

}  // namespace vramtrace::shim::nvtx

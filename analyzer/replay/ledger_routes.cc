// The ledger's short cut for plain allocations and frees, which are nearly all events. Whatever is
// out of the ordinary is left untouched, for ledger.cc.
#include <algorithm>

#include "replay/ledger.h"

namespace vramtrace {
namespace {

// A table with more blocks than this is not all in the processor's cache.
constexpr size_t kBlocksInCache = 4096;

// In such a table, each load of a look-up is begun so many events before the next needs it.
constexpr ptrdiff_t kLookAhead = 12;

template <typename Blocks>
[[gnu::always_inline]] inline void LookAhead(Blocks& space, const PackedEvent* event,
                                             const PackedEvent* last) {
  if (last - event >= 2 * kLookAhead) space.PrefetchBucket(event[2 * kLookAhead].address);
  if (last - event >= kLookAhead) space.PrefetchEntry(event[kLookAhead].address);
}

// For the first events of a batch, which nothing has looked ahead to.
template <typename Blocks>
[[gnu::always_inline]] inline void Prime(Blocks& space, std::span<const PackedEvent> events) {
  const auto first = [events](size_t count) {
    return events.first(std::min(events.size(), count));
  };
  for (const PackedEvent& event : first(2 * kLookAhead)) space.PrefetchBucket(event.address);
  for (const PackedEvent& event : first(kLookAhead)) space.PrefetchEntry(event.address);
}

// A program's routes seldom fit the first-level cache.
[[gnu::always_inline]] inline void Prefetch(const Ledger::Route& route) {
  __builtin_prefetch(&route);
  __builtin_prefetch(&route.block.book);
}

// It is in use, and a free is the end of it and of nothing else.
bool IsPlain(const Block& block) {
  static_assert(Memory::kArray < std::min({Memory::kPhysical, Memory::kCounted, Memory::kOverlay}));
  return IsInUse(block.role) && block.memory <= Memory::kArray;
}

}  // namespace

Ledger::Route Ledger::RouteOf(const Event& event, uint16_t call, const Origin& origin,
                              const Shape* shape) {
  Route route{.thread = event.thread,
              .kind = Route::kOther,
              .shape = KindOf(shape),
              .mover = Mover::Of(event, origin.site, event.action == Action::kAllocate),
              .block = Block::Of(event, origin, shape),
              .origin = origin};
  route.mover.call = call;
  if (event.action == Action::kAllocate && IsPlain(route.block) && !origin.takes_arenas &&
      event.api != Api::kPool) {
    route.kind = Route::kAllocates;
    route.space = &SpaceOf(route.block);
    accounts_.OpenBook(route.block);
  } else if (event.action == Action::kFree && event.memory != Memory::kPhysical &&
             event.api != Api::kTorchMapping) {
    route.kind = Route::kFrees;
    route.space = &SpaceOf(event.api, event.memory, event.device_kind, origin.name);
    if (IsDriver(event.api)) route.undo = &undos_[event.thread];
  }
  return route;
}

// Adds the event's block to its table or takes it out, and calls `then` with it and whether
// it was added. Returns false if there is more to it than that.
template <typename Then>
bool Ledger::Match(const PackedEvent& event, const Route& route, const Catalog& catalog,
                   const Then& then) {
  if (route.kind == Route::kFrees) {
    const auto entry = route.space->Find(event.address);
    if (!entry || !IsPlain(*entry) || IsIndexed(*entry)) [[unlikely]]
      return false;
    route.space->Erase(entry);
    if (route.undo != nullptr) route.undo->Keep(*entry);
    then(*entry, false);
    return true;
  }
  const Shape* shape = catalog.FindShape(event.shape);
  if (route.kind != Route::kAllocates || route.shape != KindOf(shape) || IsIndexed(route.block))
      [[unlikely]]
    return false;
  Block* block = route.space->TryInsert(event.address, route.block);
  if (block == nullptr) [[unlikely]]
    return false;
  block->Repeat(event, shape);
  then(*block, true);
  return true;
}

// Applies the first events for as long as they are plain and of one thread, and returns how many.
// Its loop calls nothing.
template <bool kIsCrowded>
[[gnu::flatten, gnu::noinline]] size_t Ledger::FollowRun(std::span<const PackedEvent> events,
                                                         std::span<const Route> routes,
                                                         const Catalog& catalog) {
  const Route& first = routes[events.front().call];
  const uint32_t thread = first.thread;
  Blocks& usual_space = *first.space;
  const PackedEvent* const last = &events.back();
  Accounts::Run run(accounts_);
  for (const PackedEvent& event : events.first(std::min(events.size(), run.room()))) {
    if (kIsCrowded) LookAhead(usual_space, &event, last);
    if (last - &event >= kLookAhead) Prefetch(routes[(&event)[kLookAhead].call]);
    const Route& route = routes[event.call];
    if (route.thread != thread) [[unlikely]]
      break;
    const auto post = [&](const Block& block, bool added) {
      added ? run.Add(block, route.mover) : run.Remove(block, route.mover, event.time_us);
    };
    if (!Match(event, route, catalog, post)) [[unlikely]]
      break;
  }
  return run.End();
}

[[gnu::flatten, gnu::noinline]] void Ledger::FollowOne(const PackedEvent& packed,
                                                       const Calls& calls, const Route& route,
                                                       const Catalog& catalog) {
  const Event event = calls.Unpack(packed);
  const Cause cause{event, route.origin.site};
  const auto post = [&](const Block& block, bool added) {
    added ? accounts_.Add(block, cause) : accounts_.Remove(block, cause);
  };
  if (!Match(packed, route, catalog, post))
    Dispatch(event, route.origin, catalog.FindShape(packed.shape));
}

size_t Ledger::Follow(std::span<const PackedEvent> events, const Calls& calls,
                      std::span<const Route> routes, const Catalog& catalog) {
  std::span rest = events;
  while (!rest.empty()) {
    const Route& route = routes[rest.front().call];
    if (route.kind == Route::kUnknown) break;
    accounts_.SeeThread(route.thread);
    size_t done = 0;
    if (route.kind != Route::kOther && accounts_.takes_runs()) {
      const bool is_crowded = route.space->size() >= kBlocksInCache;
      if (is_crowded && rest.size() == events.size()) Prime(*route.space, rest);
      done = is_crowded ? FollowRun<true>(rest, routes, catalog)
                        : FollowRun<false>(rest, routes, catalog);
    }
    if (done == 0) FollowOne(rest[done++], calls, route, catalog);
    rest = rest.subspan(done);
  }
  accounts_.Flush();
  return events.size() - rest.size();
}

}  // namespace vramtrace

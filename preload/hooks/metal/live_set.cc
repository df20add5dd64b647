#include "hooks/metal/live_set.h"

#include <sys/mman.h>

#include <algorithm>
#include <span>

#include "base/intern_table.h"
#include "base/slow_lock.h"
#include "base/system.h"

namespace vramtrace::shim::metal {
namespace {

constexpr size_t kFirstCapacity = 1024;

// A hash table with linear probing, at most half full. Its size is 0 or a power of two.
constinit std::span<LiveObject> g_slots;
size_t g_count = 0;

size_t Wrapped(size_t index) { return index & (g_slots.size() - 1); }
size_t HomeOf(objc::Object object) { return Wrapped(Mix(reinterpret_cast<uintptr_t>(object), 0)); }

// The object's slot, or else the free slot where it would go.
size_t Locate(objc::Object object) {
  size_t index = HomeOf(object);
  while (g_slots[index].object != nullptr && g_slots[index].object != object) {
    index = Wrapped(index + 1);
  }
  return index;
}

bool Grow() {
  const std::span<LiveObject> old = g_slots;
  const size_t capacity = std::max(kFirstCapacity, 2 * old.size());
  auto* slots = static_cast<LiveObject*>(MapZeroed(capacity * sizeof(LiveObject)));
  if (slots == nullptr) return false;
  g_slots = {slots, capacity};
  for (const LiveObject& live : old) {
    if (live.object != nullptr) g_slots[Locate(live.object)] = live;
  }
  if (!old.empty()) munmap(old.data(), old.size_bytes());
  return true;
}

// Deletes by backward shift: a later entry moves into the hole if the hole lies between its home
// slot and its present one.
void Erase(size_t hole) {
  for (size_t next = Wrapped(hole + 1); g_slots[next].object != nullptr; next = Wrapped(next + 1)) {
    if (Wrapped(next - HomeOf(g_slots[next].object)) >= Wrapped(next - hole)) {
      g_slots[hole] = g_slots[next];
      hole = next;
    }
  }
  g_slots[hole] = {};
  --g_count;
}

}  // namespace

bool Remember(const LiveObject& live) {
  const SlowLock lock;
  if (2 * (g_count + 1) > g_slots.size() && !Grow()) return false;
  LiveObject& slot = g_slots[Locate(live.object)];
  if (slot.object == nullptr) ++g_count;
  slot = live;
  return true;
}

std::optional<LiveObject> Recall(objc::Object object) {
  const SlowLock lock;
  if (g_count == 0) return std::nullopt;
  const LiveObject& slot = g_slots[Locate(object)];
  return slot.object != nullptr ? std::optional(slot) : std::nullopt;
}

std::optional<LiveObject> Forget(objc::Object object) {
  const SlowLock lock;
  const std::optional<LiveObject> live = Recall(object);
  if (live) Erase(Locate(object));
  return live;
}

}  // namespace vramtrace::shim::metal

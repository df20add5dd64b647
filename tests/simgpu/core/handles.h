// Opaque handles. As with the vendors' heap pointers, the value that was given up last is the next
// to be handed out, for an object of any type.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/common.h"

namespace simgpu {

struct SpareHandles : std::vector<Handle> {};

inline Handle NewHandle() {
  auto& spare = Immortal<SpareHandles>();
  static uintptr_t newest = 0x5000'0000'0000;  // Not from the heap, so that runs repeat.
  if (spare.empty()) return Address(newest += 0x80);
  Handle handle = spare.back();
  spare.pop_back();
  return handle;
}

// The objects of one type, by handle. The caller holds the lock.
template <typename T>
class Handles {
 public:
  static Handle Add(std::shared_ptr<T> object, Handle handle = NewHandle()) {
    All()[handle] = std::move(object);
    return handle;
  }

  static std::shared_ptr<T> Find(Handle handle) {
    const auto found = All().find(handle);
    return found != All().end() ? found->second : nullptr;
  }

  static bool Remove(Handle handle) {
    const auto removed = All().extract(handle);
    if (!removed.empty()) Immortal<SpareHandles>().push_back(handle);
    return !removed.empty();
  }

  template <typename Predicate>
  static void RemoveIf(Predicate predicate) {
    std::vector<Handle> doomed;
    for (const auto& [handle, object] : All()) {
      if (predicate(*object)) doomed.push_back(handle);
    }
    for (Handle handle : doomed) Remove(handle);
  }

  static auto& All() { return Immortal<std::map<Handle, std::shared_ptr<T>>>(); }
};

}  // namespace simgpu

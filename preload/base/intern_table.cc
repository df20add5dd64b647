#include "base/intern_table.h"

#include "base/system.h"

namespace vramtrace::shim {

void InternTable::Set(Key key, uint64_t value) {
  Entry* entries = entries_.load(std::memory_order_relaxed);
  if (entries == nullptr) {
    entries = static_cast<Entry*>(MapZeroed(bytes()));
    if (entries == nullptr) return;
    entries_.store(entries, std::memory_order_release);
  }
  if (used_ > mask_ / 2) Clear();
  for (size_t i = Mix(key.high, key.low);; ++i) {
    Entry& entry = entries[i & mask_];
    if (entry.value.load(std::memory_order_relaxed) == 0) {
      ++used_;
      entry.high.store(key.high, std::memory_order_release);
      entry.low.store(key.low, std::memory_order_release);
    } else if (!entry.Holds(key)) {
      continue;
    }
    entry.value.store(value, std::memory_order_release);
    return;
  }
}

void InternTable::Clear() {
  Entry* entries = entries_.load(std::memory_order_relaxed);
  if (entries == nullptr) return;
  if (!DropPages(entries, bytes())) {
    for (size_t i = 0; i <= mask_; ++i) entries[i].value.store(0, std::memory_order_relaxed);
  }
  used_ = 0;
  // Before any entry is reused: a reader that pairs an old value with a new key also sees this.
  generation_.fetch_add(1, std::memory_order_release);
}

}  // namespace vramtrace::shim

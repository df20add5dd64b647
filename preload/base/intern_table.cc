#include "base/intern_table.h"

#include <algorithm>
#include <span>

#include "base/system.h"

namespace vramtrace::shim {

void InternTable::Set(Key key, uint64_t value) {
  if (entries_ == nullptr) entries_ = static_cast<Entry*>(MapZeroed(bytes()));
  if (entries_ == nullptr) return;
  if (used_ >= cap_ / 2) Clear();
  if (used_ >= capacity_ / 2) Grow();
  Put(capacity_, key, value);
}

void InternTable::Put(size_t capacity, Key key, uint64_t value) {
  for (size_t i = Mix(key.high, key.low);; ++i) {
    Entry& entry = At(capacity, i);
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

void InternTable::Grow() {
  constexpr size_t kSmallest = 128;
  const size_t larger = std::min(std::max(4 * capacity_, kSmallest), cap_);
  used_ = 0;
  for (const Entry& entry : std::span(entries_ + capacity_, capacity_)) {
    if (entry.value != 0) Put(larger, {entry.high, entry.low}, entry.value);
  }
  capacity_.store(larger, std::memory_order_release);
}

void InternTable::Clear() {
  const size_t capacity = capacity_.exchange(0);
  if (capacity != 0 && !DropPages(entries_, bytes())) {
    for (Entry& entry : std::span(entries_, 2 * capacity)) {
      entry.value.store(0, std::memory_order_relaxed);
    }
  }
  used_ = 0;
  // The generation changes before any entry is reused, so a reader that pairs an old value with a
  // new key sees the change and drops its result.
  generation_.fetch_add(1, std::memory_order_release);
}

}  // namespace vramtrace::shim

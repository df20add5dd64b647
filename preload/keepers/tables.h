// The containers of a walk. They lie in one mapping of the walk's own, since the program's heap
// must not be touched, and they cost only the pages that are used.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/intern_table.h"
#include "keepers/child.h"

namespace vramtrace::shim::keepers {

using Object = const void*;

// Hands out the parts of a mapping. With none, it only adds up their sizes.
class Arena {
 public:
  explicit Arena(void* start) : start_(reinterpret_cast<uintptr_t>(start)) {}

  template <typename T>
  T* Take(size_t count) {
    constexpr size_t kAlignment = 64;
    T* part = reinterpret_cast<T*>(start_ + used_);
    used_ += (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
    return part;
  }
  size_t used() const { return used_; }

 private:
  uintptr_t start_;
  size_t used_ = 0;
};

template <typename T>
class List {
 public:
  List(Arena& arena, uint32_t capacity) : items_(arena.Take<T>(capacity)), capacity_(capacity) {}

  // Returns false if it is full.
  bool Add(const T& item) {
    if (size_ == capacity_) return false;
    items_[size_] = item;
    Commit();
    ++size_;
    return true;
  }
  void Shrink(uint32_t size) { size_ = size; }

  T& operator[](uint32_t index) const { return items_[index]; }
  uint32_t size() const { return size_; }
  bool is_full() const { return size_ == capacity_; }
  T* begin() const { return items_; }
  T* end() const { return items_ + size_; }

 private:
  T* items_;
  uint32_t size_ = 0;
  uint32_t capacity_;
};

// A list whose items are numbered from 1, and can be found by their member `key`. Its capacity must
// be a power of two.
template <typename T>
class Table {
 public:
  Table(Arena& arena, uint32_t capacity)
      : items_(arena, capacity),
        slots_(arena.Take<uint32_t>(2 * size_t{capacity})),
        most_slots_(2 * capacity) {}

  // Both return 0 for none. Add takes only a key that is absent.
  uint32_t Find(Object key) const { return SlotOf(key); }
  uint32_t Add(const T& item) {
    if (2 * items_.size() >= slot_count_ && slot_count_ < most_slots_) Grow();
    return items_.Add(item) ? SlotOf(item.key) = items_.size() : 0;
  }

  T& operator[](uint32_t number) const { return items_[number - 1]; }
  uint32_t size() const { return items_.size(); }
  bool is_full() const { return items_.is_full(); }

 private:
  uint32_t& SlotOf(Object key) const {
    for (size_t i = Mix(reinterpret_cast<uintptr_t>(key), 0);; ++i) {
      uint32_t& slot = slots_[i & (slot_count_ - 1)];
      if (slot == 0 || items_[slot - 1].key == key) return slot;
    }
  }

  void Grow() {
    std::fill_n(slots_, slot_count_, 0);
    slot_count_ = std::min(4 * slot_count_, most_slots_);
    for (uint32_t i = 0; i < items_.size(); ++i) SlotOf(items_[i].key) = i + 1;
  }

  List<T> items_;
  uint32_t* slots_;
  uint32_t most_slots_;
  uint32_t slot_count_ = 1 << 10;
};

}  // namespace vramtrace::shim::keepers

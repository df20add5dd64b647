// Interning: each frame, name and shape goes through the ring once, and events then name it by its
// id.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/intern_table.h"
#include "protocol/records.h"

namespace vramtrace::shim {

using Bytes = std::span<const std::byte>;

template <typename T>
Bytes BytesOf(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

// The records of one kind, each published once and then named by its id. Use it only while a
// Recording is active.
class Definitions {
 public:
  constexpr Definitions(protocol::RecordKind kind, size_t capacity_log2)
      : kind_(kind), ids_(capacity_log2) {}

  // Takes no lock. Returns 0 for a key that has not been defined, or has been forgotten.
  uint32_t Find(Key key) const { return static_cast<uint32_t>(ids_.Find(key)); }

  // Publishes the parts as one record, cut at kMaxRecordBytes. Returns 0 if there is no room.
  uint32_t Define(Key key, std::initializer_list<Bytes> parts);

  void Forget(Key key);

  // A number that changes whenever an id is forgotten.
  uint64_t generation() const {
    return ids_.generation() + forgotten_.load(std::memory_order_acquire);
  }

  // Clears every table in a forked child, whose trace starts empty.
  static void ForgetAll();

 private:
  protocol::RecordKind kind_;
  InternTable ids_;
  std::atomic<uint64_t> forgotten_ = 0;
  uint32_t count_ = 0;
  Definitions* next_in_use_ = nullptr;
};

}  // namespace vramtrace::shim

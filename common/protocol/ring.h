// A lock-free ring with many writers and one consumer, laid over a shared file mapping.
//
// Guarantees:
//  - One counter orders all records. If one write returns before another begins, it comes first.
//  - A writer never waits: it gets its slots, or learns that the ring is full or sealed.
//  - A record is either wholly visible or not at all, whenever its writer is killed.
//  - Nothing is overwritten until the consumer has released it.
//  - Once sealed, a ring takes no more reservations, so the next ring continues its order.
//
// A record takes one or more consecutive slots. Only its first slot gets a stamp, which is written
// after all the data and so publishes the record. The other slots keep stamps from earlier laps of
// the ring, which never match their present position.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "protocol/records.h"

namespace vramtrace::protocol {

inline constexpr size_t kCacheLine = 64;
inline constexpr size_t kRingHeaderBytes = 4096;
inline constexpr size_t kSlotPayloadBytes = 56;

struct Slot {
  std::atomic<uint64_t> stamp;  // position << 24 | size << 8 | kind
  std::array<std::byte, kSlotPayloadBytes> payload;
};

// All zeros is an empty ring, so a new file needs no setting up.
struct RingHeader {
  // How many slots were ever reserved. The top bit is the seal.
  alignas(kCacheLine) std::atomic<uint64_t> head;
  alignas(kCacheLine) std::atomic<uint64_t> tail;  // How many slots were ever released.
};

static_assert(sizeof(Slot) == kCacheLine && kShortEventBytes <= kSlotPayloadBytes);
static_assert(std::atomic<uint64_t>::is_always_lock_free);

// The bounds on a ring's slot area, which is a power of two.
inline constexpr uint64_t kMinRingBytes = uint64_t{16} << 10;
inline constexpr uint64_t kMaxRingBytes = uint64_t{1} << 30;

struct RawRecord {
  RecordKind kind = RecordKind::kEvent;
  size_t size = 0;
  std::array<std::byte, kMaxRecordBytes + kSlotPayloadBytes> bytes{};  // Slots are copied whole.
};

// A view of a ring; it owns nothing.
class Ring {
 public:
  enum class WriteResult { kWritten, kFull, kSealed };

  constexpr Ring() = default;
  Ring(void* mapping, uint64_t slot_bytes)
      : header_(static_cast<RingHeader*>(mapping)),
        slots_(reinterpret_cast<Slot*>(static_cast<std::byte*>(mapping) + kRingHeaderBytes)),
        capacity_(slot_bytes / sizeof(Slot)) {}

  static constexpr uint64_t SlotsFor(size_t size) {
    return size == 0 ? 1 : (size + kSlotPayloadBytes - 1) / kSlotPayloadBytes;
  }

  uint64_t capacity() const { return capacity_; }

  // `size` is at most kMaxRecordBytes.
  [[gnu::always_inline]] WriteResult Write(RecordKind kind, const void* data, size_t size) const {
    const uint64_t count = SlotsFor(size);
    uint64_t position = header_->head.load(std::memory_order_relaxed);
    do {
      if ((position & kSeal) != 0) return WriteResult::kSealed;
      // Acquire pairs with Release(): the consumer has finished with the slots that we reuse.
      if (position + count > header_->tail.load(std::memory_order_acquire) + capacity_) {
        return WriteResult::kFull;
      }
    } while (!header_->head.compare_exchange_weak(position, position + count,
                                                  std::memory_order_relaxed));

    Slot& first = At(position);
    // That slot is in the consumer's cache. Fetching it early keeps a later write's
    // compare-and-swap from waiting for it.
    FetchForWriting(At(position + kSlotsFetchedAhead));
    const auto* source = static_cast<const std::byte*>(data);
    for (size_t done = 0, i = 0; done < size; done += kSlotPayloadBytes, ++i) {
      std::memcpy(At(position + i).payload.data(), source + done,
                  std::min(kSlotPayloadBytes, size - done));
    }
    // Release pairs with the acquire in Read().
    first.stamp.store(position << 24 | size << 8 | static_cast<uint8_t>(kind),
                      std::memory_order_release);
    return WriteResult::kWritten;
  }

  // Release pairs with the acquire in EndsAt(): whoever sees the seal can open the next ring.
  void Seal() const { header_->head.fetch_or(kSeal, std::memory_order_release); }

  // Copies the record that starts at `position`. False if none has been finished there.
  bool Read(uint64_t position, RawRecord& record) const {
    // Acquire pairs with the release in Write().
    const uint64_t stamp = At(position).stamp.load(std::memory_order_acquire);
    if ((stamp ^ position << 24) >> 24 != 0 || (stamp & 0xff) == 0) return false;
    record.kind = static_cast<RecordKind>(stamp & 0xff);
    record.size = stamp >> 8 & 0xffff;
    if (record.size > kMaxRecordBytes) return false;
    for (size_t done = 0, i = 0; done < record.size; done += kSlotPayloadBytes, ++i) {
      std::memcpy(&record.bytes[done], At(position + i).payload.data(), kSlotPayloadBytes);
    }
    return true;
  }

  // Lets writers reuse every slot before `position`. Release pairs with the acquire in Write().
  void Release(uint64_t position) const {
    header_->tail.store(position, std::memory_order_release);
  }

  uint64_t released() const { return header_->tail.load(std::memory_order_acquire); }
  uint64_t reserved() const { return header_->head.load(std::memory_order_acquire) & ~kSeal; }

  bool EndsAt(uint64_t position) const {
    return header_->head.load(std::memory_order_acquire) == (position | kSeal);
  }

 private:
  static constexpr uint64_t kSeal = uint64_t{1} << 63;
  static constexpr uint64_t kSlotsFetchedAhead = 8;

  // On x86-64, __builtin_prefetch fetches the line only for reading, unless the build targets
  // recent processors alone. So prefetchw is written out; older processors ignore it.
  static void FetchForWriting(const Slot& slot) {
#ifdef __x86_64__
    asm("prefetchw (%0)" : : "r"(&slot));
#else
    __builtin_prefetch(&slot, 1);
#endif
  }

  Slot& At(uint64_t position) const { return slots_[position & (capacity_ - 1)]; }

  RingHeader* header_ = nullptr;
  Slot* slots_ = nullptr;
  uint64_t capacity_ = 0;
};

}  // namespace vramtrace::protocol

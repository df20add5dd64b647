// A small direct-mapped cache of pointers, to put in front of a slower table. Any thread or signal
// handler may use it at any time, and it needs no constructor.
//
// A slot has two words: a pointer, and that pointer xor-ed with a hash of its key. A reader xors
// them and compares the result with its own hash. That fails both if the slot is for another key
// and if two writers have raced, so no lock is needed.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace vramtrace::shim {

class Memo {
 public:
  // The generation is part of the key, so changing it makes all earlier entries stale.
  class Key {
   public:
    Key(const void* first, const void* second, uint64_t generation)
        : digest_((Word(first) * kOdd + Word(second)) * kOdd + generation) {}

   private:
    friend Memo;
    static constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;

    uint64_t digest_;
  };

  // Returns null if the key is not cached.
  void* Find(Key key) const {
    const Slot& slot = slots_[IndexOf(key)];
    void* const value = slot.value.load(std::memory_order_relaxed);
    return (slot.check.load(std::memory_order_relaxed) ^ Word(value)) == key.digest_ ? value
                                                                                     : nullptr;
  }

  void Keep(Key key, void* value) {
    Slot& slot = slots_[IndexOf(key)];
    slot.value.store(value, std::memory_order_relaxed);
    slot.check.store(key.digest_ ^ Word(value), std::memory_order_relaxed);
  }

 private:
  static constexpr int kSlotBits = 10;

  struct Slot {
    std::atomic<void*> value;
    std::atomic<uint64_t> check;
  };

  static uint64_t Word(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }
  static size_t IndexOf(Key key) { return key.digest_ >> (64 - kSlotBits); }

  alignas(sizeof(Slot)) std::array<Slot, size_t{1} << kSlotBits> slots_{};
};

}  // namespace vramtrace::shim

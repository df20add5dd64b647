// The latest pointers for a few keys, to put before a slower table. Any thread or signal handler
// may use it at any time, and it needs no constructor.
//
// A slot holds a pointer, and that pointer xor-ed with a digest of its key. If the two words are
// from different writers, or for another key, they do not give back the digest.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace vramtrace::shim {

class Memo {
 public:
  // What was kept in one generation is not found in another.
  class Key {
   public:
    Key(const void* first, const void* second, uint64_t generation)
        : digest_((Word(first) * kOdd + Word(second)) * kOdd + generation) {}

   private:
    friend Memo;
    static constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;

    uint64_t digest_;
  };

  // Null if it is not there.
  void* Find(Key key) const {
    const Slot& slot = slots_[IndexOf(key)];
    void* const value = slot.value.load(std::memory_order_relaxed);
    return (slot.proof.load(std::memory_order_relaxed) ^ Word(value)) == key.digest_ ? value
                                                                                     : nullptr;
  }

  void Keep(Key key, void* value) {
    Slot& slot = slots_[IndexOf(key)];
    slot.value.store(value, std::memory_order_relaxed);
    slot.proof.store(key.digest_ ^ Word(value), std::memory_order_relaxed);
  }

 private:
  static constexpr int kSlotBits = 10;

  struct Slot {
    std::atomic<void*> value;
    std::atomic<uint64_t> proof;
  };

  static uint64_t Word(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }
  static size_t IndexOf(Key key) { return key.digest_ >> (64 - kSlotBits); }

  alignas(sizeof(Slot)) std::array<Slot, size_t{1} << kSlotBits> slots_{};
};

}  // namespace vramtrace::shim

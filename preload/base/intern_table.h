// A hash map from 128-bit keys to non-zero values, with lock-free reads. The shim's ids and caches
// are kept in it.
//
// Guarantees:
//  - Find takes no lock, and never returns a value that was set for another key.
//  - It grows with its contents, so that they lie in few pages, up to a cap. There it forgets
//    everything and starts afresh.
//  - It needs no constructor, so hooks can use it before the shim's own has run.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace vramtrace::shim {

inline uint64_t Mix(uint64_t a, uint64_t b) {
  const auto product = static_cast<__uint128_t>(a ^ 0x2d358dccaa6c78a5) * (b ^ 0x8bb84b93962eacc9);
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

struct Key {
  uint64_t high = 0;
  uint64_t low = 0;

  bool operator==(const Key&) const = default;

  // Hashes one more word into the key, for data longer than 128 bits. At that size, a collision is
  // not a practical concern.
  void Absorb(uint64_t word) {
    high = Mix(high + word, 0x1234567) + low;
    low = Mix(low - word, high) + word;
  }

  static Key OfText(std::string_view text) {
    Key key{text.size(), 0};
    // The text is read in whole words, and the last may overlap the one before. A copy of varying
    // size would be slow.
    uint64_t word = 0;
    if (text.size() < sizeof(word)) {
      for (const char c : text) word = word << 8 | static_cast<uint8_t>(c);
      key.Absorb(word);
    }
    for (size_t at = 0; text.size() >= sizeof(word) && at < text.size(); at += sizeof(word)) {
      std::memcpy(&word, &text[std::min(at, text.size() - sizeof(word))], sizeof(word));
      key.Absorb(word);
    }
    return key;
  }
};

class InternTable {
 public:
  explicit constexpr InternTable(size_t capacity_log2) : cap_(size_t{1} << capacity_log2) {}

  // Returns 0 if the key is absent.
  [[gnu::always_inline]] uint64_t Find(Key key) const {
    const uint64_t before = generation();
    // Acquire pairs with the release in Grow().
    const size_t capacity = capacity_.load(std::memory_order_acquire);
    if (capacity == 0) return 0;
    for (size_t i = Mix(key.high, key.low);; ++i) {
      const Entry& entry = At(capacity, i);
      // Acquire pairs with the release in Put(), which stores the key first.
      const uint64_t value = entry.value.load(std::memory_order_acquire);
      if (value == 0) return 0;
      if (entry.Holds(key)) [[likely]] {
        return generation() == before ? value : 0;
      }
    }
  }

  // The caller of Set or Clear must hold the SlowLock.
  void Set(Key key, uint64_t value);
  void Clear();

  // A number that changes whenever the table is cleared.
  uint64_t generation() const { return generation_.load(std::memory_order_acquire); }

 private:
  struct Entry {
    bool Holds(Key key) const {
      // Acquire keeps Find's second look at the generation after these reads.
      return high.load(std::memory_order_acquire) == key.high &&
             low.load(std::memory_order_acquire) == key.low;
    }

    std::atomic<uint64_t> high;
    std::atomic<uint64_t> low;
    std::atomic<uint64_t> value;
  };

  // Each capacity uses its own range of entries, so growing does not disturb a reader that is still
  // probing the smaller table.
  Entry& At(size_t capacity, size_t i) const { return entries_[capacity | (i & (capacity - 1))]; }
  size_t bytes() const { return 2 * cap_ * sizeof(Entry); }

  void Put(size_t capacity, Key key, uint64_t value);
  void Grow();

  const size_t cap_;
  Entry* entries_ = nullptr;
  std::atomic<size_t> capacity_ = 0;
  std::atomic<uint64_t> generation_ = 0;
  size_t used_ = 0;
};

}  // namespace vramtrace::shim

// Finds a thread's return addresses, and the stack words that they follow from.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "stacks/stack_cache.h"

namespace vramtrace::shim {

// A deeper stack keeps so many frames at each end.
inline constexpr size_t kInnerNativeFrames = 256;
inline constexpr size_t kOuterNativeFrames = 64;

// An unwind that comes this far is going round in a circle.
inline constexpr size_t kMaxNativeFrames = 1 << 20;

inline uintptr_t WordAt(uintptr_t address) { return *reinterpret_cast<const uintptr_t*>(address); }

struct Unwound {
  void Clear() {
    depth = word_count = 0;
    ordinary_depth = kMaxNativeFrames;
  }

  void AddAddress(uintptr_t address) { addresses[Place(depth++)] = address; }

  void AddWord(uintptr_t address) {
    if (word_count < words.size()) {
      words[word_count] = {reinterpret_cast<const uintptr_t*>(address), WordAt(address)};
    }
    ++word_count;
  }

  // Level 0 is the innermost. The address is inside the instruction that the frame is running.
  uintptr_t AddressAt(size_t level) const { return addresses[Place(level)]; }

  // The levels from kInnerNativeFrames on that have no address.
  size_t left_out() const { return depth - std::min(depth, addresses.size()); }

  // Whether the stack can be recognised by its words.
  bool has_words() const { return word_count != 0 && word_count <= words.size(); }

  static size_t Place(size_t level) {
    return level < kInnerNativeFrames ? level : kInnerNativeFrames + level % kOuterNativeFrames;
  }

  std::array<uintptr_t, kInnerNativeFrames + kOuterNativeFrames> addresses;
  size_t depth;
  size_t ordinary_depth;  // The first level that no plain call leads from, as at a signal handler.

  std::array<StackWord, 1 << 13> words;  // What the unwind depended on.
  size_t word_count;
};

// Returns whether Unwind can work. The first call enters the loader, so it must not come under
// the SlowLock, and should come before an allocator's mutex is taken.
bool LoadUnwinder();

// Unwinds the callers of the function whose frame address is `anchor`. Needs the SlowLock.
void Unwind(const void* anchor, Unwound& result);

}  // namespace vramtrace::shim

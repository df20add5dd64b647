// Unwinds the native stack. It gives the return addresses, and the stack words that the unwind
// read, by which StackCache recognises the same stack later.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "stacks/stack_cache.h"

namespace vramtrace::shim {

// A stack deeper than their sum keeps this many frames at each end.
inline constexpr size_t kInnerNativeFrames = 256;
inline constexpr size_t kOuterNativeFrames = 64;

// An unwind that gets this deep is taken to be looping.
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

  // How many levels after the inner ones were not kept.
  size_t left_out() const { return depth - std::min(depth, addresses.size()); }

  // Whether the stack can be recognised by its words.
  bool has_words() const { return word_count != 0 && word_count <= words.size(); }

  static size_t Place(size_t level) {
    return level < kInnerNativeFrames ? level : kInnerNativeFrames + level % kOuterNativeFrames;
  }

  std::array<uintptr_t, kInnerNativeFrames + kOuterNativeFrames> addresses;
  size_t depth;
  // The first level that is not reached by an ordinary call, as at a signal handler.
  size_t ordinary_depth;

  std::array<StackWord, kMostStackWords> words;  // The stack words that the unwind read.
  size_t word_count;
};

// Returns whether Unwind can work. The first call enters the dynamic loader, so the caller must not
// hold the SlowLock, and should not hold an allocator's mutex.
bool LoadUnwinder();

// Unwinds the callers of the function whose frame address is `anchor`. Needs the SlowLock.
void Unwind(const void* anchor, Unwound& result);

}  // namespace vramtrace::shim

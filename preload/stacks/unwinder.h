// Finds a thread's return addresses, and the stack words that they follow from.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "stacks/stack_cache.h"

namespace vramtrace::shim {

// Deeper stacks lose their outermost frames.
inline constexpr size_t kMaxNativeFrames = 256;

inline uintptr_t WordAt(uintptr_t address) { return *reinterpret_cast<const uintptr_t*>(address); }

// Asks the kernel, and uses no descriptor.
bool IsReadable(uintptr_t address);

struct Unwound {
  void AddWord(uintptr_t address) {
    words[word_count++] = {reinterpret_cast<const uintptr_t*>(address), WordAt(address)};
  }

  // Innermost first. Each is inside the instruction that the frame is running.
  std::array<uintptr_t, kMaxNativeFrames> addresses;
  size_t depth;

  // What the unwind depended on. Without a word, the stack cannot be recognised by its words.
  std::array<StackWord, 3 * kMaxNativeFrames> words;
  size_t word_count;
};

// Returns whether Unwind can work. The first call enters the loader, so it must not come under
// the SlowLock, and should come before an allocator's mutex is taken.
bool LoadUnwinder();

// Unwinds the callers of the function whose frame address is `anchor`. Needs the SlowLock.
void Unwind(const void* anchor, Unwound& result);

}  // namespace vramtrace::shim

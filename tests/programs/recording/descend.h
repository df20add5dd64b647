// Gives a test program as many distinct native stacks as it wants.
#pragma once

#include <cstdint>

// Calls `allocate` under a stack that the bits of `path` choose, so there is no end to new ones.
template <typename Allocate>
[[gnu::noinline]] void* Descend(uint32_t path, Allocate allocate) {  // NOLINT(misc-no-recursion)
  void* volatile block = nullptr;
  if (path <= 1) {
    block = allocate();
  } else if (path % 2 == 0) {
    block = Descend(path / 2, allocate);
  } else {
    block = Descend(path / 2, allocate);
    asm volatile("nop");  // Keeps the two calls apart.
  }
  return block;
}

// Allocations that are made in library code, so that only a whole stack leads to the user's line.
#pragma once

#include <cuda_runtime_api.h>
#include <sys/wait.h>

#include <atomic>

#include "../expect.h"
#include "vramtrace.h"

// Waits for a child, and ends the program unless it has succeeded.
inline void MustSucceed(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  Must(status);
}

#line 1 "/usr/include/some_library.h"
[[gnu::noinline]] inline void* Allocate(size_t bytes) {
  void* block = nullptr;
  Must(cudaMalloc(&block, bytes));
  return block;
}

// Allocates through vramtrace.h, since a driver's locks and stack use would disturb some tests.
[[gnu::noinline]] inline void AllocateInPool(size_t bytes) {
  static std::atomic<uintptr_t> next = 1 << 20;
  vramtrace_pool_alloc("pool", "cuda:0", reinterpret_cast<void*>(next.fetch_add(bytes)), bytes);
}

// Each depth is a stack of its own.
[[gnu::noinline]] inline void AtDepth(int depth, void (*allocate)(size_t), size_t bytes) {
  depth == 0 ? allocate(bytes) : AtDepth(depth - 1, allocate, bytes);
}

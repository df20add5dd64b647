// Runs code that may follow a stale pointer. Autograd's threads free tensors without the GIL, so no
// walk can be safe in the program itself.
//
// Guarantees:
//  - The work runs in a child that shares the program's memory, while the calling thread waits.
//  - A fault or the deadline ends only that child. None of the program's handlers runs.
//  - The child has no exit signal, so the program's `wait` never sees it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

namespace vramtrace::shim::keepers {

enum class ChildEnd { kFinished, kFaulted, kTimedOut, kRefused };

// `deadline_us` is on CLOCK_MONOTONIC.
ChildEnd RunInChild(void (*work)(void*), void* argument, std::span<std::byte> stack,
                    uint64_t deadline_us);

// Whether this thread has a seccomp filter that its parent process lacks. Such a filter may kill
// the program for making a child, and not just refuse.
bool HasOwnSandbox();

// The child can end at any instruction. What it wrote before this call is there for whoever goes
// on.
inline void Commit() { std::atomic_signal_fence(std::memory_order_seq_cst); }

}  // namespace vramtrace::shim::keepers

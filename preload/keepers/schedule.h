// Decides when the heap is walked, and for how long. The first three pauses are free, and one may
// be long. The others must together stay under a thousandth of the run. The functions that may walk
// need the GIL, which also guards this file's state.
#pragma once

#include <atomic>
#include <cstdint>

namespace vramtrace::shim::keepers {

// The blocks that PyTorch has handed out. A walk that has found about so many can stop.
inline constinit std::atomic<int64_t> g_live_blocks = 0;

// What is in use on the GPU that PyTorch last reported on.
inline constinit std::atomic<uint64_t> g_gpu_bytes = 0;

// Set when an allocation fails, which may be on one of autograd's threads.
inline constinit std::atomic<bool> g_ran_out = false;
inline constinit thread_local bool t_has_failed = false;

// Walks if the collector or the user has asked for it. The first call arranges the walk at exit.
void WalkIfAsked();

// Call it as an exception reaches Python, before any frame has gone.
void WalkIfRanOut();

// Call it after an optimizer's step. The collector finds every kind of growth, but a short run may
// be over before it does.
void WalkIfStepsGain();

// For the Python package, whose caller has asked for an answer. If a short walk misses much, a long
// one follows.
void WalkForProgram();

}  // namespace vramtrace::shim::keepers

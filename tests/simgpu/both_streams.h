// The two forms of each stream function: for the legacy null stream, and for per-thread streams.
#pragma once

// Defines a function, and its twin for which the null stream is the calling thread's own. In the
// expression that both return, kPerThread says which of them is running.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SIMGPU_TWINS(Result, name, twin, parameters, ...) \
  extern "C" Result name parameters {                     \
    [[maybe_unused]] constexpr bool kPerThread = false;   \
    return static_cast<Result>(__VA_ARGS__);              \
  }                                                       \
  extern "C" Result twin parameters {                     \
    [[maybe_unused]] constexpr bool kPerThread = true;    \
    return static_cast<Result>(__VA_ARGS__);              \
  }
// NOLINTEND(bugprone-macro-parentheses)

// CLOCK_MONOTONIC, for a thread that reads it very often. Asking libc is a third of an event's
// cost, mostly because it waits for the processor's pipeline to empty. So this asks about once in a
// millisecond, and in between counts the processor's ticks at the rate that they last had.
//
// It never goes back. A counter that jumps or changes its rate misleads it until it next asks.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/system.h"

namespace vramtrace::shim {

struct SystemTime {
  static uint64_t Nanoseconds() { return shim::Nanoseconds(CLOCK_MONOTONIC); }

  // A counter that stands still leaves every reading to libc.
  static uint64_t Ticks() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
  }
};

// All zeros is a clock that has not been read.
template <typename Time = SystemTime>
class EventClock {
 public:
  uint64_t Microseconds() {
    const uint64_t ticks = Time::Ticks() - asked_at_ticks_;
    const uint64_t now =
        ticks < trusted_ticks_ ? asked_at_ns_ + (ticks * rate_ >> kRateBits) : Ask();
    latest_ns_ = std::max(latest_ns_, now);
    return latest_ns_ / 1000;
  }

 private:
  static constexpr int kRateBits = 20;
  static constexpr uint64_t kMostTrustedTicks = 1 << 21;
  static constexpr uint64_t kLongestMeasureNs = 4'000'000;
  static constexpr uint64_t kLongestAskingTicks = 1 << 11;

  [[gnu::noinline]] uint64_t Ask() {
    const uint64_t before = Time::Ticks();
    const uint64_t now = Time::Nanoseconds();
    const uint64_t after = Time::Ticks();
    trusted_ticks_ = 0;
    // If the thread was interrupted, there is no telling which tick that time belongs to.
    if (after - before > kLongestAskingTicks) return now;
    const uint64_t ticks = after - asked_at_ticks_;
    if (now - asked_at_ns_ < kLongestMeasureNs && ticks != 0) {
      rate_ = ((now - asked_at_ns_) << kRateBits) / ticks;
      // The shorter the measure, the less sure the rate.
      trusted_ticks_ = std::min(2 * ticks, kMostTrustedTicks);
    }
    asked_at_ticks_ = after;
    asked_at_ns_ = now;
    return now;
  }

  uint64_t asked_at_ticks_;
  uint64_t asked_at_ns_;
  uint64_t trusted_ticks_;
  uint64_t rate_;  // Nanoseconds for each tick, in fixed point.
  uint64_t latest_ns_;
};

}  // namespace vramtrace::shim

// A fast CLOCK_MONOTONIC for the timestamps of one thread's events. clock_gettime would be a third
// of an event's cost, mostly because it waits for the processor's pipeline to empty. So this calls
// it about once a millisecond, and in between counts the processor's ticks at their last measured
// rate.
//
// The clock never goes backwards. If the tick counter jumps or changes its rate, the time is wrong
// until the next call of clock_gettime.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/system.h"

namespace vramtrace::shim {

struct SystemTime {
  static uint64_t Nanoseconds() { return shim::Nanoseconds(CLOCK_MONOTONIC); }

  // Only x86-64's counter is used. Elsewhere the constant 0 makes EventClock call libc every time.
  static uint64_t Ticks() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
  }
};

// Zeroed memory is a valid clock, so it needs no constructor.
template <typename Time = SystemTime>
class EventClock {
 public:
  uint64_t Microseconds() {
    const uint64_t ticks = Time::Ticks() - synced_at_ticks_;
    const uint64_t now =
        ticks < trusted_ticks_ ? synced_at_ns_ + (ticks * rate_ >> kRateBits) : Resync();
    latest_ns_ = std::max(latest_ns_, now);
    return latest_ns_ / 1000;
  }

 private:
  static constexpr int kRateBits = 20;
  static constexpr uint64_t kMostTrustedTicks = 1 << 21;
  static constexpr uint64_t kLongestMeasureNs = 4'000'000;
  static constexpr uint64_t kLongestResyncTicks = 1 << 11;

  [[gnu::noinline]] uint64_t Resync() {
    const uint64_t before = Time::Ticks();
    const uint64_t now = Time::Nanoseconds();
    const uint64_t after = Time::Ticks();
    trusted_ticks_ = 0;
    // The thread was interrupted, so `now` cannot be matched to a tick count.
    if (after - before > kLongestResyncTicks) return now;
    const uint64_t ticks = after - synced_at_ticks_;
    if (now - synced_at_ns_ < kLongestMeasureNs && ticks != 0) {
      rate_ = ((now - synced_at_ns_) << kRateBits) / ticks;
      // A rate that was measured over a short time is imprecise, so it is used only for a short
      // time.
      trusted_ticks_ = std::min(2 * ticks, kMostTrustedTicks);
    }
    synced_at_ticks_ = after;
    synced_at_ns_ = now;
    return now;
  }

  uint64_t synced_at_ticks_;
  uint64_t synced_at_ns_;
  uint64_t trusted_ticks_;
  uint64_t rate_;  // Nanoseconds for each tick, in fixed point.
  uint64_t latest_ns_;
};

}  // namespace vramtrace::shim

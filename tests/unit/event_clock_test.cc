#include "base/event_clock.h"

#include <gtest/gtest.h>

#include <random>
#include <utility>

namespace vramtrace::shim {
namespace {

struct MadeUpTime {
  static uint64_t Nanoseconds() {
    ++asked;
    Pass(20 + std::exchange(interruption_ns, 0));
    return nanoseconds;
  }
  static uint64_t Ticks() { return ticks; }

  static void Pass(uint64_t duration_ns) {
    nanoseconds += duration_ns;
    ticks += duration_ns * ticks_per_ns;
  }

  static inline uint64_t nanoseconds, ticks, ticks_per_ns, interruption_ns, asked;
};

class EventClockTest : public testing::Test {
 protected:
  void SetUp() override {
    MadeUpTime::nanoseconds = 5'000'000'000;
    MadeUpTime::ticks = 77;
    MadeUpTime::ticks_per_ns = 3;
    MadeUpTime::asked = 0;
  }

  // Returns the worst error, in microseconds.
  int64_t Read(int times, uint64_t longest_pause_ns) {
    int64_t worst = 0;
    for (int i = 0; i < times; ++i) {
      MadeUpTime::Pass(random_() % longest_pause_ns);
      const uint64_t now = clock_.Microseconds();
      EXPECT_GE(now, std::exchange(last_, now));
      worst = std::max(worst, std::abs(static_cast<int64_t>(now - MadeUpTime::nanoseconds / 1000)));
    }
    return worst;
  }

 private:
  EventClock<MadeUpTime> clock_{};
  std::mt19937_64 random_{1};
  uint64_t last_ = 0;
};

TEST_F(EventClockTest, IsRightToAMicrosecondAndSeldomAsks) {
  EXPECT_LE(Read(100'000, 1000), 1);
  EXPECT_LT(MadeUpTime::asked, 100);
  EXPECT_LE(Read(1000, 3'000'000), 1);
  EXPECT_LE(Read(1000, 1'000'000'000'000), 1);
}

TEST_F(EventClockTest, WithoutACounterAlwaysAsks) {
  MadeUpTime::ticks_per_ns = 0;
  EXPECT_EQ(Read(1000, 1000), 0);
  EXPECT_EQ(MadeUpTime::asked, 1000);
}

TEST_F(EventClockTest, IsNotMisledByAnInterruptionWhileItAsks) {
  for (int i = 0; i < 100; ++i) {
    MadeUpTime::interruption_ns = 300'000;
    EXPECT_LE(Read(3000, 1000), 1);
  }
}

TEST_F(EventClockTest, RecoversFromACounterThatJumpsOrChangesItsRate) {
  for (const int64_t jump : {-1'000'000'000, -100'000, 100'000, 1'000'000'000}) {
    MadeUpTime::ticks += static_cast<uint64_t>(jump);
    MadeUpTime::ticks_per_ns = 5 - MadeUpTime::ticks_per_ns;
    EXPECT_LT(Read(10'000, 1000), 1000);
    EXPECT_LE(Read(10'000, 1000), 1);
  }
}

}  // namespace
}  // namespace vramtrace::shim

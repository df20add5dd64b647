#include "launch/signal_deduplicator.h"

#include <gtest/gtest.h>

#include <initializer_list>

namespace vramtrace {
namespace {

struct Copy {
  int milliseconds;
  SignalDeduplicator::Receiver receiver;
  int number = SIGINT;
  pid_t sender = 7;
};

constexpr auto kLauncher = SignalDeduplicator::kLauncher;
constexpr auto kProbe = SignalDeduplicator::kProbe;
constexpr auto kProgram = SignalDeduplicator::kProgram;

// The milliseconds at which signals are passed on.
std::vector<int> PassedOnAt(std::initializer_list<Copy> copies, bool share_group = true) {
  SignalDeduplicator signals;
  std::vector<int> times;
  for (int time = 0; time < 20'000; ++time) {
    const SignalDeduplicator::Clock::time_point now{std::chrono::milliseconds(time)};
    for (const Copy& copy : copies) {
      if (copy.milliseconds == time) signals.Add({copy.number, copy.sender}, copy.receiver, now);
    }
    times.resize(times.size() + signals.TakeDue(now, share_group).size(), time);
  }
  return times;
}

using Times = std::vector<int>;

TEST(SignalDeduplicatorTest, EachSignalToTheLauncherAloneIsPassedOnWithinHalfASecond) {
  EXPECT_EQ(PassedOnAt({{0, kLauncher}, {5, kLauncher}}), (Times{450, 455}));
  EXPECT_EQ(PassedOnAt({{0, kLauncher}, {10, kProgram, SIGTERM}}), Times{450});
}

TEST(SignalDeduplicatorTest, OneForTheGroupHidesNoOther) {
  EXPECT_EQ(PassedOnAt({{0, kLauncher}, {0, kProbe}, {1, kProgram}, {2, kLauncher}}), Times{452});
  EXPECT_EQ(PassedOnAt({{0, kLauncher}, {449, kLauncher}, {449, kProbe}, {451, kProgram}}).size(),
            1);
}

TEST(SignalDeduplicatorTest, TimeoutsTwoAreOne) {
  EXPECT_EQ(PassedOnAt({{0, kLauncher}, {1, kLauncher}, {1, kProbe}, {2, kProgram}}), Times{});
}

TEST(SignalDeduplicatorTest, ASenderMayTakeLongFromTheProbeToTheLauncher) {
  EXPECT_EQ(PassedOnAt({{0, kProgram}, {200, kProbe}, {5000, kLauncher}}), Times{});
  EXPECT_EQ(PassedOnAt({{0, kProbe}, {5000, kLauncher, SIGINT, 8}}), Times{5450});
  EXPECT_EQ(PassedOnAt({{0, kProbe}, {15'000, kLauncher}}), Times{15'450});
}

TEST(SignalDeduplicatorTest, TheProbeDoesNotSpeakForAProgramInAnotherGroup) {
  EXPECT_EQ(PassedOnAt({{0, kLauncher}, {0, kProbe}}, false), Times{450});
  EXPECT_EQ(PassedOnAt({{0, kLauncher}, {0, kProbe}, {200, kProgram}}, false), Times{});
}

TEST(SignalDeduplicatorTest, AContinueDiscardsAStopThatIsWaiting) {
  EXPECT_EQ(PassedOnAt({{0, kLauncher, SIGTSTP}, {100, kLauncher, SIGCONT}}), Times{550});
}

}  // namespace
}  // namespace vramtrace

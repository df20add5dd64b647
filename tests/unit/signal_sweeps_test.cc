#include "launch/signal_sweeps.h"

#include <gtest/gtest.h>

#include <initializer_list>

namespace vramtrace {
namespace {

struct Copy {
  int milliseconds;
  SignalSweeps::Receiver receiver;
  int number = SIGINT;
  pid_t sender = 7;
};

constexpr auto kLauncher = SignalSweeps::kLauncher;
constexpr auto kWitness = SignalSweeps::kWitness;
constexpr auto kProgram = SignalSweeps::kProgram;

// The milliseconds at which signals are passed on.
std::vector<int> PassedOnAt(std::initializer_list<Copy> copies, bool share_group = true) {
  SignalSweeps sweeps;
  std::vector<int> times;
  for (int time = 0; time < 20'000; ++time) {
    const SignalSweeps::Clock::time_point now{std::chrono::milliseconds(time)};
    for (const Copy& copy : copies) {
      if (copy.milliseconds == time) sweeps.Add({copy.number, copy.sender}, copy.receiver, now);
    }
    times.resize(times.size() + sweeps.TakeDue(now, share_group).size(), time);
  }
  return times;
}

using Times = std::vector<int>;

TEST(SignalSweepsTest, EachSignalToTheLauncherAloneIsPassedOnWithinHalfASecond) {
  EXPECT_EQ(PassedOnAt({{0, kLauncher}, {5, kLauncher}}), (Times{450, 455}));
  EXPECT_EQ(PassedOnAt({{0, kLauncher}, {10, kProgram, SIGTERM}}), Times{450});
}

TEST(SignalSweepsTest, OneForTheGroupHidesNoOther) {
  EXPECT_EQ(PassedOnAt({{0, kLauncher}, {0, kWitness}, {1, kProgram}, {2, kLauncher}}), Times{452});
  EXPECT_EQ(PassedOnAt({{0, kLauncher}, {449, kLauncher}, {449, kWitness}, {451, kProgram}}).size(),
            1);
}

TEST(SignalSweepsTest, TimeoutsTwoAreOne) {
  EXPECT_EQ(PassedOnAt({{0, kLauncher}, {1, kLauncher}, {1, kWitness}, {2, kProgram}}), Times{});
}

TEST(SignalSweepsTest, ASenderMayTakeLongFromTheWitnessToTheLauncher) {
  EXPECT_EQ(PassedOnAt({{0, kProgram}, {200, kWitness}, {5000, kLauncher}}), Times{});
  EXPECT_EQ(PassedOnAt({{0, kWitness}, {5000, kLauncher, SIGINT, 8}}), Times{5450});
  EXPECT_EQ(PassedOnAt({{0, kWitness}, {15'000, kLauncher}}), Times{15'450});
}

TEST(SignalSweepsTest, TheWitnessDoesNotSpeakForAProgramInAnotherGroup) {
  EXPECT_EQ(PassedOnAt({{0, kLauncher}, {0, kWitness}}, false), Times{450});
  EXPECT_EQ(PassedOnAt({{0, kLauncher}, {0, kWitness}, {200, kProgram}}, false), Times{});
}

TEST(SignalSweepsTest, AContinueDiscardsAStopThatIsWaiting) {
  EXPECT_EQ(PassedOnAt({{0, kLauncher, SIGTSTP}, {100, kLauncher, SIGCONT}}), Times{550});
}

}  // namespace
}  // namespace vramtrace

// The verdicts on growth, for programs that are written as their events.
#include "analysis/leaks.h"

#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <random>

#include "support.h"

namespace vramtrace {
namespace {

constexpr uint64_t kMebibyte = 1 << 20;

class LeaksTest : public testing::Test {
 protected:
  static constexpr uint32_t kLines = 20;
  static constexpr uint32_t kLeaking = 9;

  // The stack of each id is one frame, at the line of that number.
  LeaksTest() {
    process.replay->OnFact(Code{"/home/train.py", "main"});
    for (uint32_t line = 1; line <= kLines; ++line)
      process.replay->OnFact(Frame{0, FrameKind::kPython, 1, line});
  }

  uint64_t Allocate(uint32_t line, uint64_t bytes = kMebibyte) {
    Send(GpuEvent(Action::kAllocate, ++address_, bytes, Api::kTorch), line);
    return address_;
  }

  void Free(uint64_t block, uint8_t flags = 0) {
    Event event = GpuEvent(Action::kFree, block, 0, Api::kTorch);
    event.flags = flags;
    Send(event, kLines);
  }

  // What a step does beside the thing that is tested.
  void Work(uint32_t line = 1) {
    const uint64_t input = Allocate(line);
    for (uint64_t more = random() % 4; more > 0; --more) Free(Allocate(line + 1));
    Free(Allocate(line + 2));
    Free(input);
  }

  Leaks Find() {
    process.SelectAccounts({});
    return FindLeaks(process, UserCode());
  }

  // Its steps, bytes per step and blocks, if there is exactly one row.
  std::tuple<uint64_t, uint64_t, uint64_t> OnlyLeak(LeakKind kind = LeakKind::kGrowing) {
    const Leaks leaks = Find();
    if (leaks.lines.size() != 1) return {0, 0, leaks.lines.size()};
    const Leak& leak = leaks.lines.front();
    EXPECT_EQ(leak.kind, kind);
    EXPECT_EQ(process.replay->sites()[leak.site].symbol.line, kLeaking);
    return {leak.steps, leak.bytes_per_step, leak.blocks};
  }

  ProcessAnalysis process = ProcessAnalysis::Unread({}, {});
  std::mt19937 random{1};
  uint32_t thread = 1;

 private:
  void Send(Event event, uint32_t line) {
    event.python_stack = line;
    event.thread = thread;
    event.time_us = ++time_us_;
    process.replay->OnEvent(event);
  }

  uint64_t address_ = 0;
  uint64_t time_us_ = 0;
};

class LeaksOfAnyLength : public LeaksTest, public testing::WithParamInterface<uint64_t> {};

TEST_P(LeaksOfAnyLength, ABlockInEachStepIsCountedExactly) {
  for (uint64_t step = 0; step < GetParam(); ++step) {
    Work();
    Allocate(kLeaking);
  }
  EXPECT_EQ(OnlyLeak(), std::tuple(GetParam(), kMebibyte, GetParam()));
}

TEST_P(LeaksOfAnyLength, ATensorThatIsReplacedByALongerOneGrows) {
  uint64_t joined = Allocate(kLeaking - 1);
  for (uint64_t step = 1; step <= GetParam() + 1; ++step) {
    Work();
    Free(std::exchange(joined, Allocate(kLeaking, step * kMebibyte)));
  }
  const auto [steps, bytes_per_step, blocks] = OnlyLeak();
  EXPECT_EQ(steps, GetParam() + 1);
  EXPECT_NEAR(bytes_per_step, kMebibyte, kMebibyte / 50.0);
  EXPECT_EQ(blocks, 1);
}

INSTANTIATE_TEST_SUITE_P(Steps, LeaksOfAnyLength, testing::Values(4, 40, 256, 257, 20'011));

TEST_F(LeaksTest, GrowthThatStartsLateHasTheRateOfItsOwnSteps) {
  for (int step = 0; step < 200; ++step) {
    Work();
    if (step == 0 || step >= 170) Allocate(kLeaking);
  }
  EXPECT_EQ(OnlyLeak(), std::tuple(30, kMebibyte, 30));
}

TEST_F(LeaksTest, GrowthInEachEpochIsPerEpochFromFourOn) {
  for (int epoch = 1; epoch <= 4; ++epoch) {
    for (int step = 0; step < 100; ++step) Work();
    for (int batch = 0; batch < 3; ++batch) {
      Work(4);
      Allocate(kLeaking, 2 * kMebibyte);
    }
    EXPECT_EQ(Find().verdict() == Leaks::kCannotTell, epoch < 4) << epoch;
  }
  EXPECT_EQ(OnlyLeak(), std::tuple(4, 6 * kMebibyte, 12));
}

TEST_F(LeaksTest, EveryNthRequestIsNoOuterLoopAndASlowOneHidesNothing) {
  uint64_t slow = 0;
  for (int request = 0; request < 500; ++request) {
    const uint64_t block = Allocate(kLeaking);
    Work();
    if (request == 3) slow = block;
    if (request == 300) Free(slow);
    if (request != 3 && request % 25 != 0) Free(block);
  }
  EXPECT_EQ(OnlyLeak(), std::tuple(500, kMebibyte / 25, 20));
}

TEST_F(LeaksTest, RequestsOfThreadsThatWereHeldUpUntilTheEndAreNoSurvivors) {
  std::vector<uint64_t> held_up;
  for (int request = 0; request < 500; ++request) {
    const uint64_t block = Allocate(kLeaking);
    Work();
    if (request >= 451 && request <= 453) {
      held_up.push_back(block);
    } else if (request % 25 != 0) {
      Free(block);
    }
  }
  for (const uint64_t block : held_up) Free(block);
  EXPECT_EQ(OnlyLeak(), std::tuple(500, kMebibyte / 25, 20));
}

TEST_F(LeaksTest, AQueueThatFallsBehindGrowsThoughEveryBlockIsFreedInTheEnd) {
  std::deque<uint64_t> queue;
  for (int step = 0; step < 100; ++step) {
    Work();
    queue.insert(queue.end(), {Allocate(kLeaking), Allocate(kLeaking)});
    Free(queue.front());
    queue.pop_front();
  }
  EXPECT_EQ(std::get<1>(OnlyLeak()), kMebibyte);
}

TEST_F(LeaksTest, ACacheThatHasJustBegunToEvictIsNoLeak) {
  std::deque<uint64_t> cache;
  for (int step = 0; step < 200; ++step) {
    Work();
    cache.push_back(Allocate(kLeaking, kMebibyte + random() % kMebibyte));
    if (cache.size() <= 185) continue;
    Free(cache.front());
    cache.pop_front();
  }
  EXPECT_EQ(Find().verdict(), Leaks::kNothingGrows);
}

TEST_F(LeaksTest, ACacheThatFillsEverMoreSlowlyRaisesNoAlarm) {
  std::map<uint64_t, uint64_t> cache;
  for (int step = 0; step < 300; ++step) {
    Work();
    if (const uint64_t key = random() % 100; !cache.contains(key)) cache[key] = Allocate(kLeaking);
  }
  EXPECT_NE(Find().verdict(), Leaks::kGrowing);
}

TEST_F(LeaksTest, BatchesThatAreSortedByLengthAreNoLeak) {
  std::array<uint64_t, 2> held = {Allocate(5), Allocate(6)};
  for (uint64_t step = 1; step <= 50; ++step) {
    Free(std::exchange(held[0], Allocate(1, step * kMebibyte)));
    Free(std::exchange(held[1], Allocate(2, 2 * step * kMebibyte)));
  }
  EXPECT_EQ(Find().verdict(), Leaks::kNothingGrows);
}

TEST_F(LeaksTest, DataThatIsLoadedBeforeTheLoopIsNoLeak) {
  for (int shard = 0; shard < 100; ++shard) {
    const uint64_t raw = Allocate(kLeaking - 1);
    Allocate(kLeaking);
    Free(raw);
  }
  for (int step = 0; step < 100; ++step) Work();
  EXPECT_EQ(Find().verdict(), Leaks::kNothingGrows);
}

TEST_F(LeaksTest, AnotherThreadsLoopHidesNothing) {
  for (int step = 0; step < 60; ++step) {
    thread = 2;
    for (uint64_t turn = step % 7 == 0 ? random() % 200 : 0; turn > 0; --turn) Work(4);
    thread = 1;
    Work();
    Allocate(kLeaking);
  }
  EXPECT_EQ(OnlyLeak(), std::tuple(60, kMebibyte, 60));
}

TEST_F(LeaksTest, WhatTheCollectorFreesInBurstsIsGarbage) {
  std::vector<uint64_t> pile;
  for (int step = 1; step <= 110; ++step) {
    Work();
    pile.push_back(Allocate(kLeaking));
    if (step % 30 != 0) continue;
    for (const uint64_t block : std::exchange(pile, {})) Free(block, protocol::kCollected);
  }
  EXPECT_EQ(OnlyLeak(LeakKind::kGarbage), std::tuple(110, kMebibyte, 30));
}

TEST_F(LeaksTest, ALeakWhoseOwnerIsCollectedIsNoGarbage) {
  std::vector<uint64_t> owned = {Allocate(kLeaking - 1)};
  for (int step = 0; step < 40; ++step) {
    Work();
    owned.push_back(Allocate(kLeaking));
  }
  for (const uint64_t block : owned) Free(block, protocol::kCollected);
  EXPECT_EQ(OnlyLeak(), std::tuple(40, kMebibyte, 40));
}

TEST_F(LeaksTest, GrowthIsMinorBelowFourMebibytesAndATenthOfThePeak) {
  Allocate(kLeaking - 1, 100 * kMebibyte);
  for (int step = 1; step <= 64; ++step) {
    Work();
    Allocate(kLeaking, kMebibyte / 16);
    if (step < 63) continue;
    EXPECT_EQ(Find().lines.at(0).is_minor, step == 63);
  }
}

TEST(Turns, InterpolatesWithinItsStatedError) {
  Turns turns;
  std::vector<uint64_t> starts;
  std::mt19937 random(1);
  for (uint64_t serial = 5; starts.size() < 3000; serial += 1 + random() % 50) {
    turns.Add(serial);
    starts.push_back(serial);
  }
  EXPECT_EQ(turns.CountAt(4), 0);
  for (size_t i = 0; i < starts.size(); ++i)
    EXPECT_NEAR(turns.CountAt(starts[i]), i + 1, turns.error());
  EXPECT_EQ(turns.StartOf(starts.size()), starts.back());
}

}  // namespace
}  // namespace vramtrace

// What the first replay keeps is held to what a plain second one finds.
#include "analysis/first_pass.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "replay/live_set.h"
#include "support.h"

namespace vramtrace {
namespace {

class FirstPassTest : public testing::TestWithParam<uint64_t>, private LedgerObserver {
 protected:
  static constexpr SiteId kLines = 6;

  FirstPassTest() {
    ledger.set_observer(this);
    second_ledger.set_observer(&live);
  }

  void Apply(Event event, SiteId site, int16_t device = 0) {
    event.time_us = ++time_us;
    event.device_index = device;
    event.native_stack = site;
    ledger.Apply(event, {.site = site}, nullptr);
    if (device == 0) second_ledger.Apply(event, {.site = site}, nullptr);
  }

  // Line 0 begins each step. 1 hoards, 2 varies, 3 levels off, 4 grows unevenly, and 5 stays.
  void Step(uint64_t step, uint64_t steps) {
    held.emplace_back();
    for (const LineTotals& line : step > 0 ? Lines() : std::vector<LineTotals>()) {
      held.back()[line.site] = line;
    }
    Apply(GpuEvent(Action::kAllocate, 1, 64), 0);
    Apply(GpuEvent(Action::kAllocate, 100 + step, 1000), 1);
    const std::array<uint64_t, 4> sizes = {1 + random() % 999, 1 + std::min(step, steps / 2),
                                           1 + 50 * step + random() % 200, 7};
    for (SiteId site = 2; site < kLines; ++site) {
      Apply(GpuEvent(Action::kFree, site), site);
      Apply(GpuEvent(Action::kAllocate, site, sizes[site - 2]), site);
    }
    Apply(GpuEvent(Action::kAllocate, 9, 5), 5, 1);
    Apply(GpuEvent(Action::kFree, 9), 5, 1);
    Apply(GpuEvent(Action::kFree, 1), 5);
  }

  const Account& account() const { return ledger.accounts().at(kGpu); }
  std::vector<LineTotals> Lines() const { return account()[Layer::kInUse].Lines(); }

  Ledger ledger;
  FirstPassObserver first_pass{ledger};
  Ledger second_ledger;
  LiveSet live;
  StepHoldings from_the_start{Loop{.marker = {0, 1}}};
  std::vector<std::array<LineTotals, kLines>> held;
  std::mt19937 random{1};
  uint64_t time_us = 0;

 private:
  void OnChange(const Change& change) override {
    first_pass.OnChange(change);
    if (change.line != nullptr) from_the_start.Add(UsageDelta::Of(change));
  }
};

auto Verdict(const Growth& growth) {
  return std::tuple(growth.BytesPerStep(), growth.IsSteady(), growth.last_bytes(),
                    growth.last_blocks());
}

TEST_P(FirstPassTest, GroupsOfStepsGiveTheVerdictOfTheStepsThemselves) {
  const uint64_t steps = GetParam();
  for (uint64_t step = 0; step < steps; ++step) Step(step, steps);
  const Loop loop = first_pass.loops().steps().MainLoop({}).value_or(Loop{});
  ASSERT_EQ(loop.steps, steps);
  const StepHoldings* guessed = first_pass.loops().HoldingsIn(loop);
  ASSERT_EQ(guessed != nullptr, steps >= 100) << "its warm-up is over before the first guess";

  uint64_t group = 1;
  while (group * StepHoldings::kMostGroups < steps) group *= 2;
  for (const LineTotals& line : Lines()) {
    Growth plain(steps);
    for (uint64_t step = 0; step < steps; ++step) {
      const LineTotals& then = held[step][line.site];
      StepRange one = StepRange::Of(step, then.live_bytes, then.live_blocks);
      one.first_step -= step % group;
      plain.Add(one);
    }
    EXPECT_EQ(plain.BytesPerStep().has_value(), line.site == 1 || line.site == 4) << line.site;
    EXPECT_EQ(Verdict(from_the_start.GrowthOf(line)), Verdict(plain)) << line.site;
    if (guessed == nullptr) continue;
    EXPECT_EQ(Verdict(guessed->GrowthOf(line)), Verdict(plain)) << line.site;
  }
}

INSTANTIATE_TEST_SUITE_P(Steps, FirstPassTest, testing::Values(40, 128, 129, 1000, 20'011));

TEST_F(FirstPassTest, GuessesTheLoopOfRandomCallsInTimeAndSeesItsLeak) {
  constexpr SiteId kChurning = 10;
  for (uint64_t call = 0; call < 1'000'000; ++call) {
    const uint64_t address = 1 + random() % 1000;
    Apply(GpuEvent(Action::kFree, address), kChurning);
    Apply(GpuEvent(Action::kAllocate, address, 1 + random() % 64), random() % kChurning);
    if (random() % 4 == 0) Apply(GpuEvent(Action::kAllocate, 2000 + call, 8), kChurning + 1);
  }
  const StepHoldings* guessed =
      first_pass.loops().HoldingsIn(first_pass.loops().steps().MainLoop({}).value_or(Loop{}));
  ASSERT_NE(guessed, nullptr);
  for (const LineTotals& line : Lines()) {
    EXPECT_EQ(guessed->GrowthOf(line).BytesPerStep().has_value(), line.site == kChurning + 1);
  }
}

TEST_F(FirstPassTest, CountsIrregularStepsByTheLinesThatAgreeAndNotByOneThatComesFirst) {
  constexpr uint64_t kSteps = 200;
  const auto use = [this](SiteId site) {
    Apply(GpuEvent(Action::kAllocate, 1, 8), site);
    Apply(GpuEvent(Action::kFree, 1), site);
  };
  use(0);
  for (uint64_t step = 0; step < kSteps; ++step) {
    for (const SiteId site : {1, 0, 2}) use(site);
    for (uint64_t more = 5 + random() % 50; more > 0; --more) use(3 + random() % 4);
  }
  EXPECT_EQ(first_pass.loops().steps().MainLoop({}).value_or(Loop{}).steps, kSteps);
}

std::vector<std::pair<uint64_t, uint64_t>> Extents(const std::vector<Block>& blocks) {
  std::vector<std::pair<uint64_t, uint64_t>> extents;
  extents.reserve(blocks.size());
  for (const Block& block : blocks) extents.emplace_back(block.address, block.bytes);
  return extents;
}

TEST_F(FirstPassTest, KeepsTheBlocksOfEveryKindThatWereAliveAtTheLastOutOfMemory) {
  Event physical = GpuEvent(Action::kAllocate, 77, 4096, Api::kCudaDriver);
  physical.memory = Memory::kPhysical;
  Apply(physical, 0);
  Apply(GpuEvent(Action::kAllocate, 78, 512, Api::kTorch), 0);
  Apply(GpuEvent(Action::kAllocate, 79, 256, Api::kPool), 0);
  Apply(GpuEvent(Action::kAllocate, 80, 128), 0, 1);
  std::vector<Block> then;
  for (uint64_t step = 0; step < 10; ++step) {
    Step(step, 10);
    if (step != 3 && step != 7) continue;
    Apply(GpuEvent(Action::kAllocateFailed, 0, 1 << 30), 0);
    then = live.Blocks();
  }
  const OomSnapshot* snapshot = first_pass.LastOutOfMemory(kGpu, account());
  ASSERT_NE(snapshot, nullptr);
  EXPECT_EQ(then.size(), 3 + 8 + 4);
  EXPECT_EQ(Extents(Sorted(snapshot->blocks)), Extents(then));
}

TEST_F(FirstPassTest, OffersNoEarlierSnapshotWhereFailuresComeTooFastToKeep) {
  for (uint64_t step = 0; step < 100; ++step) Step(step, 100);
  for (int i = 0; i < 100; ++i) Apply(GpuEvent(Action::kAllocateFailed, 0, 1 << 30), 0);
  EXPECT_EQ(first_pass.LastOutOfMemory(kGpu, account()), nullptr);
}

// One line does everything, so only a stack can mark the steps.
TEST(StepFinder, FindsALoopByItsStackAmongMoreNewStacksThanItKeeps) {
  constexpr uint64_t kSteps = 50'000;
  StepFinder finder;
  for (uint64_t step = 0; step < kSteps; ++step) {
    for (const uint64_t stacks : {uint64_t{1}, 2 + 2 * step, 3 + 2 * step})
      finder.Add({.stacks = stacks, .added = true});
    finder.Add({});
  }
  const std::optional<Loop> loop = finder.MainLoop(Catalog());
  ASSERT_TRUE(loop);
  EXPECT_EQ(loop->marker, StepMarker::OfStack(1));
  EXPECT_EQ(loop->steps, kSteps);
  EXPECT_EQ(finder.changes(), 4 * kSteps);
}

}  // namespace
}  // namespace vramtrace

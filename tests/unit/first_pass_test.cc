// What the first replay keeps is held to what a plain second one finds.
#include "analysis/first_pass.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "replay/live_set.h"
#include "support.h"

namespace vramtrace {
namespace {

class FirstPassTest : public testing::Test {
 protected:
  FirstPassTest() {
    ledger.set_observer(&first_pass);
    second_ledger.set_observer(&live);
  }

  void Apply(Event event, SiteId site, int16_t device = 0) {
    event.time_us = ++time_us;
    event.device_index = device;
    event.native_stack = site;
    ledger.Apply(event, {.site = site}, nullptr);
    if (device == 0) second_ledger.Apply(event, {.site = site}, nullptr);
  }

  // Line 1 hoards, lines 2 to 5 replace a block each, and the others keep nothing.
  void Step(uint64_t step) {
    Apply(GpuEvent(Action::kAllocate, 1, 64), 0);
    Apply(GpuEvent(Action::kAllocate, 100 + step, 1000), 1);
    for (SiteId site = 2; site < 6; ++site) {
      Apply(GpuEvent(Action::kFree, site), site);
      Apply(GpuEvent(Action::kAllocate, site, 1 + random() % 999), site);
    }
    Apply(GpuEvent(Action::kAllocate, 9, 5), 5, 1);
    Apply(GpuEvent(Action::kFree, 9), 5, 1);
    Apply(GpuEvent(Action::kFree, 1), 5);
  }

  const Account& account() const { return ledger.accounts().at(kGpu); }

  Catalog catalog;
  Ledger ledger;
  FirstPassObserver first_pass{catalog, ledger};
  Ledger second_ledger;
  LiveSet live;
  std::mt19937 random{1};
  uint64_t time_us = 0;
};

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
    Step(step);
    if (step != 3 && step != 7) continue;
    Apply(GpuEvent(Action::kAllocateFailed, 0, 1 << 30), 0);
    then = live.Blocks();
  }
  const OomSnapshot* snapshot = first_pass.LastOutOfMemory(kGpu, account());
  ASSERT_NE(snapshot, nullptr);
  EXPECT_EQ(then.size(), 3 + 8 + 4);
  EXPECT_EQ(Extents(Sorted(snapshot->Blocks(ledger, kGpu))), Extents(then));
}

TEST_F(FirstPassTest, KeepsThemTooWhereFailuresComeTooFastForCopies) {
  for (uint64_t step = 0; step < 100; ++step) Step(step);
  for (int i = 0; i < 1000; ++i) Apply(GpuEvent(Action::kAllocateFailed, 0, 1 << 30), 0);
  const std::vector<Block> then = live.Blocks();
  Step(100);
  const OomSnapshot* snapshot = first_pass.LastOutOfMemory(kGpu, account());
  ASSERT_NE(snapshot, nullptr);
  EXPECT_TRUE(snapshot->uncopied);
  EXPECT_EQ(Extents(Sorted(snapshot->Blocks(ledger, kGpu))), Extents(then));
}

TEST_F(FirstPassTest, KeepsTheBlocksAtThePeakOfReservedMemory) {
  std::vector<Block> then;
  std::pair<uint64_t, uint64_t> highest;
  for (int call = 0; call < 5000; ++call) {
    const bool is_segment = call == 0 || random() % 4 == 0;
    Event event = GpuEvent(call == 0 || random() % 2 == 0 ? Action::kAllocate : Action::kFree,
                           1 + random() % 40, 1 + random() % 999,
                           is_segment ? Api::kCudaRuntime : Api::kTorch);
    if (is_segment) event.flags = protocol::kSegment;
    Apply(event, 0);
    const std::pair level(account()[Layer::kDriver].totals().live_bytes,
                          account()[Layer::kInUse].totals().live_bytes);
    if (level <= highest) continue;
    highest = level;
    then = live.Blocks();
  }
  const PeakBlocks peak = first_pass.FindPeaks(kGpu)->reserved.value_or(PeakBlocks());
  EXPECT_EQ(peak.level(), highest);
  EXPECT_EQ(Extents(Sorted(peak.Blocks(ledger, kGpu))), Extents(then));
  EXPECT_NE(Extents(live.Blocks()), Extents(then));
}

TEST_F(FirstPassTest, ACoarseTimelineHasThePeakAndEachLinesBytesAtItsMoments) {
  std::vector<std::map<SiteId, uint64_t>> held;
  std::set<uint64_t> addresses;
  for (int call = 0; call < 4000; ++call) {
    time_us += random() % 100'000;
    const uint64_t address = 1 + random() % 50;
    const bool is_live = addresses.erase(address) != 0;
    if (!is_live) addresses.insert(address);
    Apply(GpuEvent(is_live ? Action::kFree : Action::kAllocate, address, 1 + random() % 999),
          random() % 9);
    std::map<SiteId, uint64_t>& lines = held.emplace_back();
    for (const Block& block : live.Blocks()) lines[block.site] += block.bytes;
  }
  const std::vector<CoarseTimeline::Moment> moments =
      first_pass.FindPeaks(kGpu)->timeline.Moments();
  EXPECT_THAT(moments.size(), testing::AllOf(testing::Gt(500), testing::Lt(2000)));
  uint64_t highest = 0;
  for (const auto& [point, lines] : moments) {
    ASSERT_EQ((std::map<SiteId, uint64_t>(lines.begin(), lines.end())), held.at(point.number));
    highest = std::max(highest, point.bytes);
  }
  EXPECT_EQ(highest, account().peak_in_use());
  EXPECT_EQ(moments.back().point.number, 3999);
}

}  // namespace
}  // namespace vramtrace

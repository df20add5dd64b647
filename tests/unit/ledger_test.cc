#include "replay/ledger.h"

#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

#include "replay/replay.h"
#include "support.h"

namespace vramtrace {
namespace {

class LedgerTest : public testing::Test {
 protected:
  void Apply(const Event& event, Origin origin = {}, const Shape* shape = nullptr) {
    ledger.Apply(event, origin, shape);
  }
  const Account& account() const { return ledger.accounts().at(kGpu); }
  const Totals& totals(Layer layer = Layer::kInUse) const { return account()[layer].totals(); }

  Ledger ledger;
};

TEST_F(LedgerTest, ASegmentAndItsTensorsAreNeverAddedUp) {
  const Shape shape{60, 4, 6, {15}, {}};
  Apply(GpuEvent(Action::kAllocate, 0x1000, 2048), {.in_framework_allocator = true});
  Apply(GpuEvent(Action::kAllocate, 0x1000, 512, Api::kTorch), {}, &shape);
  Apply(GpuEvent(Action::kAllocate, 0x1200, 1024, Api::kTorch), {.takes_workspaces = true});
  Apply(GpuEvent(Action::kAllocate, 0x9000, 100));
  EXPECT_EQ(totals(Layer::kDriver).live_bytes, 2048 + 100);
  EXPECT_EQ(totals(Layer::kFramework).live_bytes, 512 + 1024);
  EXPECT_EQ(totals(Layer::kInUse).live_bytes, 512 + 1024 + 100);
  EXPECT_EQ(account().tensor_bytes, 60);
}

TEST_F(LedgerTest, APoolsBlocksGoWithTheirSegmentUnlessItsFreeFails) {
  const auto segment = [](uint64_t address, uint64_t bytes, Api api) {
    Event event = GpuEvent(Action::kAllocate, address, bytes, api);
    event.flags = protocol::kSegment;
    return event;
  };
  Apply(segment(0x1000, 0x1000, Api::kCudaRuntime));
  Apply(segment(0x2000, 0x1000, Api::kCudaRuntime));
  Apply(segment(0x1000, 0x800, Api::kPool), {.name = 1});  // One pool's block is another's segment.
  Apply(GpuEvent(Action::kAllocate, 0x1000, 1, Api::kPool), {.name = 2});
  Apply(GpuEvent(Action::kAllocate, 0x1ff0, 16, Api::kPool), {.name = 1});
  Apply(GpuEvent(Action::kAllocate, 0x2000, 100, Api::kPool), {.name = 1});

  Apply(GpuEvent(Action::kFree, 0x1000));
  EXPECT_EQ(totals().live_bytes, 100);
  Apply(GpuEvent(Action::kFreeFailed, 0x1000));
  EXPECT_EQ(totals().live_bytes, 117);
  Apply(GpuEvent(Action::kFree, 0x1000, 0, Api::kPool), {.name = 1});
  EXPECT_EQ(totals().live_bytes, 116);

  Apply(GpuEvent(Action::kFree, 0x1000, 0, Api::kPool), {.name = 2});
  EXPECT_EQ(ledger.anomalies().unknown_frees, 0);
  Apply(GpuEvent(Action::kFree, 0x1000, 0, Api::kPool), {.name = 2});
  EXPECT_EQ(ledger.anomalies().unknown_frees, 1);
}

TEST_F(LedgerTest, AListedBlockIsAdoptedUnlessTheHooksHaveSeenItComeOrGo) {
  const auto tensor = [](Action action, uint64_t address, uint64_t bytes = 0) {
    return GpuEvent(action, address, bytes, Api::kTorch);
  };
  ledger.Adopt({.action = Action::kBeginAdoption}, {}, nullptr);
  Apply(tensor(Action::kAllocate, 1, 1));  // New.
  Apply(tensor(Action::kFree, 2));         // Old, and freed once it was listed.
  Apply(tensor(Action::kAllocate, 3, 4));  // New, and freed once it was listed.
  Apply(tensor(Action::kFree, 3));
  Apply(tensor(Action::kFree, 4));  // Old, and its address taken again.
  Apply(tensor(Action::kAllocate, 4, 20));
  Apply(GpuEvent(Action::kFree, 5));  // A segment's free says nothing of a tensor.
  for (uint64_t address = 1; address <= 5; ++address)
    ledger.Adopt(tensor(Action::kAllocate, address, 300), {}, nullptr);
  ledger.Adopt({.action = Action::kEndAdoption}, {}, nullptr);
  EXPECT_EQ(totals().live_bytes, 1 + 20 + 300);
  Apply(tensor(Action::kFree, 5));
  EXPECT_EQ(totals().live_bytes, 1 + 20);
}

TEST_F(LedgerTest, AnAdoptedMappingGoesWithItsUnmap) {
  ledger.Adopt({.action = Action::kBeginAdoption}, {}, nullptr);
  Apply(GpuEvent(Action::kUnmap, 0x1000, 0x2000));
  for (uint64_t address = 0x1000; address <= 0x5000; address += 0x1000) {
    Event piece = GpuEvent(Action::kAllocate, address, 0x1000);
    piece.memory = Memory::kPhysical;
    ledger.Adopt(piece, {.in_framework_allocator = true}, nullptr);
  }
  ledger.Adopt({.action = Action::kEndAdoption}, {}, nullptr);
  EXPECT_EQ(totals(Layer::kDriver).live_bytes, 0x3000);
  Apply(GpuEvent(Action::kUnmap, 0x4000, 0x2000));
  EXPECT_EQ(totals(Layer::kDriver).live_bytes, 0x1000);
}

TEST_F(LedgerTest, ASegmentThatFailsIsNoFailureOfWhatIsInUse) {
  Apply(GpuEvent(Action::kAllocateFailed, 0, 2048), {.in_framework_allocator = true});
  EXPECT_EQ(totals(Layer::kDriver).failed, 1);
  EXPECT_EQ(totals().failed, 0);
  EXPECT_FALSE(account().last_failure);
}

TEST_F(LedgerTest, AFreeThatFailsIsTakenBackWhateverOtherThreadsDo) {
  Apply(GpuEvent(Action::kAllocate, 1, 100));
  Apply(GpuEvent(Action::kAllocate, 2, 20));
  Apply(GpuEvent(Action::kFree, 1));
  Event other_thread = GpuEvent(Action::kFree, 2);
  other_thread.thread = 9;
  Apply(other_thread);
  Apply(GpuEvent(Action::kFreeFailed, 1));
  EXPECT_EQ(totals().live_bytes, 100);
  EXPECT_EQ(totals().frees, 1);
  EXPECT_EQ(totals().allocations, 2);
}

TEST_F(LedgerTest, ACloseThatFailsGivesItsOpenBackOnlyToCountedMemory) {
  for (const Memory successor : {Memory::kCounted, Memory::kLinear}) {
    const auto apply = [this](Action action, Memory memory, uint32_t thread) {
      Event event = GpuEvent(action, 1, 100);
      event.memory = memory;
      event.thread = thread;
      Apply(event);
    };
    apply(Action::kAllocate, Memory::kCounted, 0);
    apply(Action::kAllocate, Memory::kCounted, 0);
    apply(Action::kFree, Memory::kCounted, 0);
    // Before the failure is recorded, another thread closes it and gets its address.
    apply(Action::kFree, Memory::kCounted, 9);
    apply(Action::kAllocate, successor, 9);
    apply(Action::kFreeFailed, Memory::kCounted, 0);
    apply(Action::kFree, successor, 9);
    EXPECT_EQ(totals().live_bytes, successor == Memory::kCounted ? 100 : 0);
    apply(Action::kFree, successor, 9);
    EXPECT_EQ(totals().live_bytes, 0);
  }
}

TEST_F(LedgerTest, APhysicalHandleCanBeGivenOutAgainWhileItsMemoryIsStillMapped) {
  const auto physical = [](Action action, uint64_t bytes = 0) {
    Event event = GpuEvent(action, 7, bytes);
    event.memory = Memory::kPhysical;
    return event;
  };
  const auto map = [](uint64_t address, uint64_t bytes) {
    Event event = GpuEvent(Action::kMap, address, bytes);
    event.object = 7;
    return event;
  };
  for (const uint64_t bytes : {0x100, 0x200}) {
    Apply(physical(Action::kAllocate, bytes));
    Apply(map(bytes, bytes));
    Apply(physical(Action::kFree));
  }
  EXPECT_EQ(totals().live_bytes, 0x300);
  Apply(GpuEvent(Action::kUnmap, 0x100, 0x300));
  EXPECT_EQ(totals().live_bytes, 0);
  Apply(GpuEvent(Action::kFreeFailed, 0x100));
  Apply(GpuEvent(Action::kUnmap, 0x200, 0x200));
  EXPECT_EQ(totals().live_bytes, 0x100);
  EXPECT_EQ(totals().frees, 1);
  EXPECT_EQ(ledger.anomalies().unseen_frees, 0);
}

TEST_F(LedgerTest, MemoryThatIsMappedUnderLiveTensorsIsTheirSegment) {
  Apply(GpuEvent(Action::kAllocate, 0x1100, 0x80, Api::kTorch));
  for (const uint64_t address : {0x1000, 0x2000}) {
    Event create = GpuEvent(Action::kAllocate, address + 1, 0x1000);
    create.memory = Memory::kPhysical;
    Event map = GpuEvent(Action::kMap, address, 0x1000);
    map.object = create.address;
    Apply(create);
    Apply(map);
  }
  EXPECT_EQ(totals().live_bytes, 0x80 + 0x1000);
  EXPECT_EQ(totals(Layer::kDriver).live_bytes, 0x2000);
}

TEST_F(LedgerTest, OverlaysCountEachByteOnce) {
  std::mt19937 random(1);
  std::map<uint64_t, std::pair<uint64_t, uint64_t>> live;
  for (int step = 0; step < 3000; ++step) {
    Event event = GpuEvent(Action::kFree, 1 + random() % 12, 0, Api::kMetal);
    if (live.erase(event.address) == 0) {
      event.action = Action::kAllocate;
      event.memory = Memory::kOverlay;
      event.offset = random() % 60;
      event.bytes = 1 + random() % 30;
      live[event.address] = {event.offset, event.bytes};
    }
    Apply(event);
    std::set<uint64_t> covered;
    for (const auto& [address, range] : live) {
      for (uint64_t i = 0; i < range.second; ++i) covered.insert(range.first + i);
    }
    ASSERT_EQ(totals().live_bytes, covered.size()) << step;
  }
}

TEST_F(LedgerTest, AStorageTakesOnlyAShapeThatFillsIt) {
  const Shape slice{40, 4, 6, {10}, {}};
  const Shape whole{4 << 20, 4, 6, {1 << 20}, {}};
  Apply(GpuEvent(Action::kAllocate, 1, (4 << 20) + 512, Api::kTorch));
  Event describe = GpuEvent(Action::kDescribe, 1, 0, Api::kTorch);
  describe.shape = 1;
  Apply(describe, {}, &slice);
  EXPECT_EQ(account().tensor_bytes, (4 << 20) + 512);
  Apply(describe, {}, &whole);
  EXPECT_EQ(account().tensor_bytes, 4 << 20);
  EXPECT_EQ(totals().allocations, 1);
  EXPECT_EQ(totals().frees, 0);
}

class FootprintTest : public LedgerTest {
 protected:
  void Sample(uint64_t bytes, int times = 2) {
    for (; times > 0; --times) {
      ledger.Apply(DeviceSample{0, kGpu.kind, 0, SampleReach::kProcess, bytes, bytes, 1 << 20});
    }
  }
  std::pair<uint64_t, bool> remainder() const {
    const Footprint::Remainder found =
        account().footprint.remainder().value_or(Footprint::Remainder{});
    return {found.bytes, found.exact};
  }
};

TEST_F(FootprintTest, TheFirstSettledSampleAfterThePeakCounts) {
  Apply(GpuEvent(Action::kAllocate, 1, 100));
  Sample(400);
  Sample(900, 1);  // The next allocation is under way.
  EXPECT_THAT(remainder(), testing::Pair(300, true));
  Apply(GpuEvent(Action::kAllocate, 2, 500));
  Sample(950);
  Sample(2000);
  EXPECT_THAT(remainder(), testing::Pair(350, true));
}

TEST_F(FootprintTest, AFreeThatHasNotReturnedIsNotTakenForTheContext) {
  Apply(GpuEvent(Action::kAllocate, 1, 100));
  Sample(400);
  Apply(GpuEvent(Action::kAllocate, 2, 5000));
  Apply(GpuEvent(Action::kFree, 2));
  Sample(5400);
  EXPECT_THAT(remainder(), testing::Pair(300, true));
}

TEST_F(FootprintTest, WhatAPoolKeepsAfterThePeakIsNotAddedToThePeak) {
  for (const uint64_t address : {1, 2}) {
    Event event = GpuEvent(Action::kAllocate, address, 5000);
    event.memory = Memory::kStreamOrdered;
    Apply(event);
    if (address == 1) Sample(5300);
  }
  Apply(GpuEvent(Action::kFree, 2));
  Apply(GpuEvent(Action::kClearPlan, 0));
  Sample(10320);
  EXPECT_THAT(remainder(), testing::Pair(320, false));
}

TEST_F(LedgerTest, UnknownAndUnseenFreesAreCountedAndKeepTotalsRight) {
  Apply(GpuEvent(Action::kAllocate, 1, 100));
  Apply(GpuEvent(Action::kFree, 2));
  Apply(GpuEvent(Action::kAllocate, 1, 30));
  EXPECT_EQ(totals().live_bytes, 30);
  EXPECT_EQ(totals().peak_bytes, 100);
  EXPECT_EQ(ledger.anomalies().unknown_frees, 1);
  EXPECT_EQ(ledger.anomalies().unseen_frees, 1);
}

TEST_F(LedgerTest, SharesOfTheFirstPeakEqualAFullCopyTakenThere) {
  std::mt19937 random(3);
  std::map<uint64_t, std::pair<SiteId, uint64_t>> live;
  std::map<SiteId, uint64_t> at_peak;
  uint64_t total = 0;
  uint64_t peak = 0;
  for (int step = 0; step < 5000; ++step) {
    const uint64_t address = random() % 40;
    const auto site = static_cast<SiteId>(random() % 7);
    if (const auto block = live.extract(address)) {
      Apply(GpuEvent(Action::kFree, address), {.site = site});
      total -= block.mapped().second;
    } else {
      const uint64_t bytes = 1 + random() % 3;
      Apply(GpuEvent(Action::kAllocate, address, bytes), {.site = site});
      live[address] = {site, bytes};
      total += bytes;
    }
    if (total > peak) {
      peak = total;
      at_peak.clear();
      for (const auto& [unused, block] : live) at_peak[block.first] += block.second;
    }
    ASSERT_EQ(totals().peak_bytes, peak);
    for (const LineTotals& line : account()[Layer::kInUse].Lines()) {
      ASSERT_EQ(line.at_peak_bytes, at_peak[line.site]) << "at step " << step;
    }
  }
}

}  // namespace
}  // namespace vramtrace

#include "replay/ledger.h"

#include <gmock/gmock.h>

#include <random>

#include "replay/replay.h"
#include "support.h"

namespace vramtrace {
namespace {

constexpr Device kGpu{DeviceKind::kCuda, 0};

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

TEST_F(LedgerTest, UnknownAndUnseenFreesAreCountedAndKeepTotalsRight) {
  Apply(GpuEvent(Action::kAllocate, 1, 100));
  Apply(GpuEvent(Action::kFree, 2));
  Apply(GpuEvent(Action::kAllocate, 1, 30));
  EXPECT_EQ(totals().live_bytes, 30);
  EXPECT_EQ(totals().peak_bytes, 100);
  EXPECT_EQ(ledger.oddities().unknown_frees, 1);
  EXPECT_EQ(ledger.oddities().unseen_frees, 1);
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

TEST(Replay, TeardownCountsOnlyIfTheProgramGoesOn) {
  Replay replay{UserCode()};
  const auto live = [&replay] {
    return replay.ledger().accounts().at(kGpu)[Layer::kInUse].totals().live_bytes;
  };
  replay.OnEvent(GpuEvent(Action::kAllocate, 1, 100));
  replay.OnEvent({.action = Action::kTeardownBegan});
  replay.OnEvent(GpuEvent(Action::kFree, 1));
  EXPECT_EQ(live(), 100);
  replay.OnEvent({.action = Action::kTeardownEnded});
  replay.OnEvent(GpuEvent(Action::kAllocate, 1, 7));
  EXPECT_EQ(live(), 7);
  EXPECT_EQ(replay.ledger().oddities().unseen_frees, 0);
}

}  // namespace
}  // namespace vramtrace

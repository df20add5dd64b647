// A replay gives the same for packed events as for single ones, and its sums equal plain ones.
#include "replay/replay.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <map>
#include <random>

#include "support.h"
#include "trace/codec.h"

namespace vramtrace {
namespace {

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
  EXPECT_EQ(replay.ledger().anomalies().unseen_frees, 0);
}

TEST(Replay, KnowsWhetherTheLastOfManyPackedEventsWasAFreeThatMayNotHaveReturned) {
  for (const int count : {10, 11}) {
    ChunkEncoder encoder;
    for (int i = 0; i < count; ++i) {
      encoder.Add(GpuEvent(i % 2 == 0 ? Action::kAllocate : Action::kFree, 1, 100));
    }
    const Fact sample = DeviceSample{0, kGpu.kind, 0, SampleReach::kProcess, 400, 400, 1 << 20};
    encoder.Add(sample);
    encoder.Add(sample);
    Replay replay{UserCode()};
    ASSERT_TRUE(DecodeChunk(encoder.Take(), replay));
    const auto& remainder = replay.ledger().accounts().at(kGpu).footprint.remainder();
    EXPECT_EQ(remainder && remainder->exact, count == 11);
  }
}

// Keeps each layer's sums in the plainest way, and holds the accounts to them.
struct Auditor : LedgerObserver {
  void OnChange(const Change& change) override {
    const Block& block = change.block;
    changes.push_back(fmt::format("{} {} {} {} {} {} {} {} {} {}", change.event.time_us,
                                  static_cast<int>(change.kind), change.site, block.site,
                                  block.address, block.bytes, block.requested_bytes, block.shape,
                                  block.allocated_us, static_cast<int>(block.role)));
    for (const Layer layer : kLayers) {
      Totals& sums = plain[{block.device, layer}];
      if (block.In(layer) && change.kind == Change::kFailed) ++sums.failed;
      if (block.In(layer) && change.kind != Change::kFailed) {
        sums.live_bytes += change.kind == Change::kAdded ? block.bytes : -block.bytes;
        sums.peak_bytes = std::max(sums.peak_bytes, sums.live_bytes);
      }
      const Totals& totals = change.account[layer].totals();
      wrong += std::tie(totals.live_bytes, totals.peak_bytes, totals.failed) !=
               std::tie(sums.live_bytes, sums.peak_bytes, sums.failed);
    }
    const bool has_line = change.kind != Change::kFailed && block.In(Layer::kInUse);
    wrong += change.line != (has_line ? &change.account[Layer::kInUse].Line(block.site) : nullptr);
  }

  std::vector<std::string> changes;
  std::map<std::pair<Device, Layer>, Totals> plain;
  uint64_t wrong = 0;
};

struct Crowd {
  uint32_t threads;  // With many, the table of calls starts afresh.
  uint32_t addresses;
};

class PackedReplayTest : public testing::TestWithParam<Crowd> {
 protected:
  static constexpr uint64_t kEvents = 40'000;

  template <typename Value>
  Value Mostly(Value usual, std::initializer_list<Value> others) {
    return random() % 16 != 0 ? usual : others.begin()[random() % others.size()];
  }

  // The first events are plain allocations and frees, and the rest are of every kind.
  Event RandomEvent(uint64_t number) {
    Event event = GpuEvent(random() % 2 == 0 ? Action::kAllocate : Action::kFree,
                           64 * (random() % GetParam().addresses), 1 + random() % 200);
    event.time_us = number;
    event.thread = random() % GetParam().threads;
    event.native_stack = random() % 4;
    if (number < kEvents / 8) return event;
    event.action = Mostly(event.action, {Action::kAllocateFailed, Action::kFreeFailed,
                                         Action::kDescribe, Action::kTeardownEnded, Action::kMark});
    if (random() % 1000 == 0) event.action = Action::kTeardownBegan;
    event.api =
        random() % 2 == 0 ? Api::kTorch : Mostly(event.api, {Api::kPool, Api::kTorchMapping});
    event.memory =
        Mostly(event.memory, {Memory::kCounted, Memory::kPhysical, Memory::kStreamOrdered});
    event.flags = Mostly<uint8_t>(0, {protocol::kSegment, protocol::kImported});
    event.device_index = Mostly<int16_t>(0, {1});
    event.shape = random() % 3;
    return event;
  }

  std::mt19937 random{GetParam().threads};
};

// All that the accounts know in the end.
std::vector<std::string> Describe(const Ledger& ledger) {
  const Anomalies& odd = ledger.anomalies();
  std::vector<std::string> rows = {
      fmt::format("{} {} {}", odd.unknown_frees, odd.failed_frees, odd.unseen_frees)};
  for (const auto& [device, account] : ledger.accounts()) {
    rows.push_back(fmt::format("{} {} {} {} {} {}", device.Name(), account.tensor_bytes,
                               account.reserved_at_peak, account.stream_ordered_bytes,
                               account.stream_ordered_at_peak, account.out_of_memory));
    for (const auto& [role, name, bytes] : account.HoldingsAtPeak()) {
      rows.push_back(fmt::format("{} {} {}", static_cast<int>(role), name, bytes));
    }
    for (const Layer layer : kLayers) {
      const Totals& totals = account[layer].totals();
      rows.push_back(fmt::format("{} {} {} {} {}", totals.allocations, totals.frees,
                                 totals.live_bytes, totals.peak_bytes, totals.peak_site));
      for (const LineTotals& line : account[layer].Lines()) {
        rows.push_back(fmt::format("{} {} {} {} {} {} {} {} {}", line.site, line.allocations,
                                   line.allocated_bytes, line.at_peak_bytes, line.live_blocks,
                                   line.high_bytes, line.high_us, line.largest_bytes,
                                   line.largest_shape));
      }
    }
  }
  return rows;
}

TEST_P(PackedReplayTest, GivesWhatTheEventsDoOneByOne) {
  std::vector<Fact> facts = {Module{"libone.so", ""}, Shape{40, 4, 6, {10}, {}},
                             Shape{30, 1, protocol::kUnknownDtype, {30}, {}}};
  for (const uint64_t position : {1, 2, 3}) {
    facts.emplace_back(Frame{.kind = FrameKind::kNative, .owner = 1, .position = position});
  }
  Auditor expected;
  Replay one_by_one{UserCode()};
  one_by_one.set_observer(&expected);
  ChunkEncoder encoder;
  for (const Fact& fact : facts) {
    one_by_one.OnFact(fact);
    encoder.Add(fact);
  }
  for (uint64_t number = 0; number < kEvents; ++number) {
    const Event event = RandomEvent(number);
    one_by_one.OnEvent(event);
    encoder.Add(event);
  }
  const std::string chunk = encoder.Take();

  Auditor audited;
  for (LedgerObserver* observer : std::initializer_list<LedgerObserver*>{&audited, nullptr}) {
    Replay packed{UserCode()};
    packed.set_observer(observer);
    ASSERT_TRUE(DecodeChunk(chunk, packed));
    EXPECT_EQ(Describe(packed.ledger()), Describe(one_by_one.ledger()));
    EXPECT_EQ(packed.sites().all().size(), 4);
  }
  EXPECT_GT(expected.changes.size(), kEvents / 2);
  EXPECT_TRUE(audited.changes == expected.changes);
  EXPECT_EQ(expected.wrong + audited.wrong, 0);
}

INSTANTIATE_TEST_SUITE_P(Crowds, PackedReplayTest,
                         testing::Values(Crowd{1, 50}, Crowd{3, 50}, Crowd{3000, 50},
                                         Crowd{1, 15'000}));

}  // namespace
}  // namespace vramtrace

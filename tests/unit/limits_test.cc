// What a trace says cannot make the replay's time or memory run away.
#include <gmock/gmock.h>

#include "replay/replay.h"
#include "support.h"

namespace vramtrace {
namespace {

class LimitsTest : public testing::Test {
 protected:
  void Graph(Action action, uint64_t graph, uint64_t address = 0) {
    Event event = GpuEvent(action, address, 10);
    event.object = graph;
    replay.OnEvent(event);
  }

  void Overlay(uint64_t address, uint64_t offset, uint64_t bytes) {
    Event event = GpuEvent(Action::kAllocate, address, bytes, Api::kMetal);
    event.memory = Memory::kOverlay;
    event.offset = offset;
    replay.OnEvent(event);
  }

  const Totals& totals() const {
    return replay.ledger().accounts().at(kGpu)[Layer::kInUse].totals();
  }

  Replay replay{UserCode()};
};

TEST_F(LimitsTest, PlansThatAreAppendedToEachOtherStopDoubling) {
  Graph(Action::kPlanAllocate, 1, 0x100);
  Graph(Action::kPlanFree, 1, 0x100);
  for (int round = 0; round < 12; ++round) {
    Graph(Action::kAppendPlan, 2, 1);
    Graph(Action::kAppendPlan, 1, 2);
  }
  Graph(Action::kLaunch, 1);
  EXPECT_GT(replay.ledger().anomalies().plans_dropped, 0);
  EXPECT_LT(totals().allocations, 1024);
}

TEST_F(LimitsTest, AGraphCanBeInstantiatedAnyNumberOfTimes) {
  Graph(Action::kPlanAllocate, 1, 0x100);
  for (int round = 0; round < 5000; ++round) {
    Graph(Action::kAppendPlan, 2, 1);
    Graph(Action::kLaunch, 2);
    Graph(Action::kClearPlan, 2);
  }
  EXPECT_EQ(totals().allocations, 5000);
}

TEST_F(LimitsTest, AStackEndsAtItsLimitAndKeepsItsInnermostFrames) {
  replay.OnFact(AddressSymbols{0, 1, std::vector<Symbol>(5000)});
  replay.OnFact(Code{"/a.py", "f"});
  replay.OnFact(Frame{0, FrameKind::kNative, 0, 1});
  for (uint32_t id = 2; id <= 5000; ++id) replay.OnFact(Frame{id - 1, FrameKind::kPython, 1, id});
  for (const uint32_t id : {1, 2, 5000}) {
    EXPECT_EQ(replay.catalog().Stack(id).size(), Catalog::kMaxStackEntries);
  }
  EXPECT_EQ(replay.catalog().Stack(5000).front().symbol.line, 5000);
}

TEST_F(LimitsTest, AFrameCannotBeItsOwnAncestor) {
  replay.OnFact(Frame{2, FrameKind::kNative, 9, 1});
  replay.OnFact(Frame{1, FrameKind::kPython, 9, 1});
  replay.OnFact(Frame{3, FrameKind::kNative, 9, 2});
  EXPECT_EQ(replay.catalog().Stack(2).size(), 2);
  EXPECT_EQ(replay.catalog().Stack(3).size(), 1);
  EXPECT_TRUE(replay.catalog().Stack(4).empty());
}

TEST_F(LimitsTest, AShapeOrFrameThatIsPublishedAgainIsKeptOnce) {
  constexpr uint32_t kShapes = 3 * protocol::kShapesKept;
  replay.OnFact(Code{"/a.py", "f"});
  for (uint32_t id = 1; id <= kShapes; ++id) {
    replay.OnFact(Shape{uint64_t{4} * (id % 50), 4, 6, {id % 50}, {}});
    if (id <= 1000) replay.OnFact(Frame{0, FrameKind::kPython, 1, 7, 1 + id % 2});
  }
  const Catalog& catalog = replay.catalog();
  EXPECT_EQ(catalog.shapes_and_frames(), 50 + 2);
  EXPECT_EQ(catalog.FindShape(catalog.ShapeId(kShapes - 5))->sizes.at(0), (kShapes - 5) % 50);
  EXPECT_EQ(catalog.FindFrame(catalog.FrameId(999))->instruction, 2);
  EXPECT_EQ(catalog.ShapeId(kShapes - protocol::kShapesKept), 0);
  EXPECT_EQ(catalog.ShapeId(kShapes + 1), 0);
}

TEST_F(LimitsTest, DevicesOutOfRangeShareAnAccountAndStillCount) {
  Event event = GpuEvent(Action::kAllocate, 0, 1);
  for (const int16_t index : std::vector<int16_t>{INT16_MIN, -2, -1, 255, 256, INT16_MAX}) {
    event.device_index = index;
    ++event.address;
    replay.OnEvent(event);
  }
  for (const uint8_t kind : {6, 7, 255}) {
    event.device_kind = DeviceKind{kind};
    ++event.address;
    replay.OnEvent(event);
  }
  std::vector<std::pair<std::string, uint64_t>> live;
  for (const auto& [device, account] : replay.ledger().accounts()) {
    live.emplace_back(device.Name(), account[Layer::kInUse].totals().live_bytes);
  }
  using testing::Pair;
  EXPECT_THAT(live,
              testing::ElementsAre(Pair("cuda:?", 5), Pair("cuda:255", 1), Pair("unknown", 3)));
}

TEST_F(LimitsTest, AnOverlayEndsWithTheAddressSpace) {
  Overlay(1, UINT64_MAX - 10, 100);
  Overlay(2, 0, 100);
  EXPECT_EQ(totals().live_bytes, 10 + 100);
}

// If each event scanned the live blocks, these would take hours, and not a second.
constexpr uint64_t kMany = 200'000;

TEST_F(LimitsTest, AHeapCanHoldAnyNumberOfResourcesSideBySideOrOverEachOther) {
  for (uint64_t i = 0; i < kMany; ++i) {
    Overlay(1 + i, 100 * i, 50 + i % 50);
    Overlay(1 + kMany + i, 100 * kMany, 7);
  }
  EXPECT_EQ(totals().live_bytes, kMany * 50 + kMany / 50 * (49 * 50 / 2) + 7);
  for (uint64_t address = 1; address < 2 * kMany; ++address) {
    replay.OnEvent(GpuEvent(Action::kFree, address, 0, Api::kMetal));
  }
  EXPECT_EQ(totals().live_bytes, 7);
}

TEST_F(LimitsTest, MemoryCanBeMappedAnyNumberOfTimesAmongTensors) {
  for (uint64_t i = 1; i <= kMany; ++i) {
    replay.OnEvent(GpuEvent(Action::kAllocate, 1000 * i + 100, 10, Api::kTorch));
    if (i % 4 == 0) replay.OnEvent(GpuEvent(Action::kFree, 1000 * i + 100, 0, Api::kTorch));
    Event create = GpuEvent(Action::kAllocate, i, 500, Api::kCudaDriver);
    create.memory = Memory::kPhysical;
    replay.OnEvent(create);
    // Over the tensor, from its middle, past it, and over one that has been freed.
    const std::array<uint64_t, 4> offsets = {0, 0, 105, 110};
    Event map = GpuEvent(Action::kMap, 1000 * i + offsets[i % 4], 500, Api::kCudaDriver);
    map.object = i;
    replay.OnEvent(map);
  }
  EXPECT_EQ(totals().live_bytes, kMany / 4 * 3 * 10 + kMany / 2 * 500);
}

TEST_F(LimitsTest, AnyNumberOfContextsCanComeAndGoAmongAnothersBlocks) {
  for (uint32_t i = 1; i <= kMany; ++i) {
    Event kept = GpuEvent(Action::kAllocate, 2 * uint64_t{i}, 3);
    kept.context = 1;
    Event brief = GpuEvent(Action::kAllocate, 2 * uint64_t{i} + 1, 5);
    Event destroy = GpuEvent(Action::kDestroyContext, 0);
    destroy.context = brief.context = protocol::kFirstCreatedContext + i;
    for (const Event& event : {kept, brief, destroy}) replay.OnEvent(event);
  }
  EXPECT_EQ(totals().live_bytes, 3 * kMany);
  EXPECT_EQ(totals().frees, kMany);
}

}  // namespace
}  // namespace vramtrace

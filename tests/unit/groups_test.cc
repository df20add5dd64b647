// The keys that group blocks, and where blocks lie in segments.
#include "analysis/groups.h"

#include <gmock/gmock.h>

#include "format/groups.h"
#include "replay/live_set.h"
#include "replay/segment_map.h"
#include "support.h"

namespace vramtrace {
namespace {

class GroupsTest : public testing::Test {
 protected:
  // Stacks 3 and 4 come to line 1 of f from two callers. Stack 5 is stack 3 under a second id.
  GroupsTest() {
    replay.OnFact(Code{"/a.py", "f"});
    for (const auto& [caller, line] :
         std::vector<std::pair<uint32_t, uint64_t>>{{0, 10}, {0, 20}, {1, 1}, {2, 1}, {1, 1}}) {
      replay.OnFact(Frame{caller, FrameKind::kPython, 1, line});
    }
    // The last is the first under a second id.
    for (const int64_t size : {25, 50, 25})
      replay.OnFact(Shape{4 * static_cast<uint64_t>(size), 4, 6, {size}, {}});
    replay.set_observer(&live);
  }

  void Allocate(uint32_t stack, uint32_t shape, uint64_t bytes) {
    Event event = GpuEvent(Action::kAllocate, ++address, bytes, Api::kTorch);
    event.python_stack = stack;
    event.shape = shape;
    replay.OnEvent(event);
  }

  std::vector<std::pair<std::string, uint64_t>> Sums(GroupBy by) const {
    std::vector<std::pair<std::string, uint64_t>> sums;
    for (const BlockGroup& group : SumAtMoment(live.Blocks(), replay, Layer::kInUse, by)) {
      sums.emplace_back(FormatGroup(group.largest, replay, by), group.bytes);
    }
    return sums;
  }

  Replay replay{UserCode()};
  LiveSet live;
  uint64_t address = 0;
};

TEST_F(GroupsTest, EachKeySumsWhatReadsAlikeWhateverItsIds) {
  using testing::ElementsAre;
  using testing::Pair;
  Allocate(3, 1, 100);
  Allocate(5, 3, 100);
  Allocate(4, 2, 250);
  Allocate(1, 0, 7);
  Allocate(1, 0, 8);
  EXPECT_THAT(Sums(GroupBy::kLine), ElementsAre(Pair("/a.py:1", 450), Pair("/a.py:10", 15)));
  EXPECT_THAT(Sums(GroupBy::kShape),
              ElementsAre(Pair("float32[50]", 250), Pair("float32[25]", 200),
                          Pair("raw storage, 8 B", 8), Pair("raw storage, 7 B", 7)));
  EXPECT_THAT(Sums(GroupBy::kStack),
              ElementsAre(Pair("a.py:1 < a.py:20", 250), Pair("a.py:1 < a.py:10", 200),
                          Pair("a.py:10", 15)));
}

TEST_F(GroupsTest, StacksThatDifferOnlyInFramesThatAreLeftOutHaveDifferentNames) {
  replay.OnFact(Code{"/lib/python3/site-packages/torch/module.py", "_call_impl"});
  for (const uint64_t line : {7, 8}) replay.OnFact(Frame{1, FrameKind::kPython, 2, line});
  Allocate(6, 0, 100);
  Allocate(7, 0, 100);
  const auto sums = Sums(GroupBy::kStack);
  ASSERT_EQ(sums.size(), 2);
  EXPECT_THAT(sums[0].first, testing::MatchesRegex("a.py:10 #[0-9a-f]{6}"));
  EXPECT_NE(sums[0].first, sums[1].first);
}

TEST(GroupKeys, AreInTheOrderOfTheirEnumAndParseByName) {
  for (const GroupKey& key : GroupKeys()) {
    EXPECT_EQ(&KeyOf(key.by), &key);
    EXPECT_EQ(ParseGroupBy(std::string(key.name)), key.by);
  }
}

TEST(SegmentMap, LeavesOutABlockThatOverlapsAnother) {
  const auto block = [](uint64_t address, uint64_t bytes, Api api, Role role) {
    return Block{.address = address, .bytes = bytes, .device = kGpu, .api = api, .role = role};
  };
  const Block tensor = block(1100, 300, Api::kTorch, Role::kTensor);
  const Block inside = block(1200, 50, Api::kPool, Role::kPooled);
  const Block at_its_start = block(1100, 50, Api::kPool, Role::kPooled);
  SegmentMap map(
      {tensor, inside, at_its_start, block(1000, 1000, Api::kCudaRuntime, Role::kSegment)});
  EXPECT_TRUE(map.Covers(inside));
  EXPECT_FALSE(map.Holds(inside));
  map.Remove(at_its_start);
  EXPECT_EQ(map.LargestGap(), 600);
  map.Remove(tensor);
  EXPECT_EQ(map.LargestGap(), 1000);
}

}  // namespace
}  // namespace vramtrace

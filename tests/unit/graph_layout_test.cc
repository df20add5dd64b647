// Made-up releases of PyTorch, whose members lie where no real release has them.
#include "keepers/graph_layout.h"

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <new>
#include <vector>

namespace c10 {
struct intrusive_ptr_target {  // NOLINT(readability-identifier-naming)
  virtual ~intrusive_ptr_target() = default;
  uint64_t references = 1;
};
}  // namespace c10

namespace torch::autograd {

struct Node : c10::intrusive_ptr_target {
  struct Edge {
    const Node* node;
    uint32_t input;
  };

  std::array<uint64_t, 3> added_first = {};
  uint64_t number = 7;
  std::vector<uint64_t> not_edges = {1 << 20, 0};
  std::vector<Edge> edges;
  std::array<uint64_t, 70> rest = {};
};

struct MulBackward : Node {};

struct AccumulateGrad : Node {
  const void* tensor = nullptr;
};

}  // namespace torch::autograd

namespace vramtrace::shim::keepers {
namespace {

struct MadeUpGraph {
  MadeUpGraph() {
    leaf.number = UINT64_MAX;
    leaf.tensor = &tensor;
    tensor[3] = &autograd;
    autograd[7] = &leaf;
    middle.edges = {{&leaf, 0}, {nullptr, 0}};
    root.edges = {{nullptr, 0}, {&middle, 0}, {&middle, 1}};
  }

  std::array<const void*, 8> tensor = {};
  std::array<const void*, 8> autograd = {};
  torch::autograd::AccumulateGrad leaf;
  torch::autograd::MulBackward middle;
  torch::autograd::MulBackward root;
  std::array<const void*, 128> beyond = {};
};

int OffsetIn(const void* object, const void* member) {
  return static_cast<int>(static_cast<const char*>(member) - static_cast<const char*>(object));
}

TEST(GraphLayoutTest, FindsTheMembersOfANodeWhereverTheyLie) {
  const MadeUpGraph graph;
  const NodeLayout layout = MeasureNodes(&graph.root).value_or(NodeLayout{});
  EXPECT_EQ(layout.number, OffsetIn(&graph.root, &graph.root.number));
  EXPECT_EQ(layout.edges, OffsetIn(&graph.root, &graph.root.edges));
  EXPECT_EQ(layout.bytes, sizeof(torch::autograd::Node));
  EXPECT_EQ(layout.edge_bytes, sizeof(torch::autograd::Node::Edge));
}

TEST(GraphLayoutTest, RefusesAGraphWhoseLeafDoesNotPointBack) {
  MadeUpGraph graph;
  graph.autograd[7] = nullptr;
  EXPECT_FALSE(MeasureNodes(&graph.root));
}

TEST(GraphLayoutTest, RefusesWhatIsNoNode) {
  const c10::intrusive_ptr_target other;
  const std::array<uintptr_t, 2> wild = {uintptr_t{1} << 46, 8};
  EXPECT_FALSE(MeasureNodes(&other));
  EXPECT_FALSE(MeasureNodes(&wild));
  EXPECT_FALSE(MeasureNodes(reinterpret_cast<const void*>(wild[0])));
}

TEST(GraphLayoutTest, NoticesThatATensorsNodeHasMoved) {
  MadeUpGraph graph;
  EXPECT_FALSE(HasNode(&graph.tensor, &graph.leaf));
  graph.autograd[6] = &graph.leaf;
  EXPECT_TRUE(HasNode(&graph.tensor, &graph.leaf));
}

template <uint64_t kVersion>
struct MadeUpSaved {
  static void Construct(void* saved, const void* const* tensor, bool /*is_output*/,
                        bool /*is_view*/) {
    new (saved) MadeUpSaved(*tensor);
  }
  explicit MadeUpSaved(const void* its_tensor) : tensor(its_tensor) {}

  const void* tensor;
  std::array<const void*, 6> pointers = {};
  uint64_t version = kVersion;
  bool is_empty = true;
  const void* hooks = nullptr;
  bool last = false;
};

TEST(GraphLayoutTest, MeasuresASavedVariable) {
  const int undefined = 0;
  const SavedLayout layout =
      MeasureSaved(MadeUpSaved<0>::Construct, &undefined).value_or(SavedLayout{});
  EXPECT_EQ(layout.bytes, sizeof(MadeUpSaved<0>));
  EXPECT_EQ(layout.flags, offsetof(MadeUpSaved<0>, is_empty));
}

TEST(GraphLayoutTest, RefusesASavedVariableWhoseFlagsCannotBeTold) {
  const int undefined = 0;
  EXPECT_FALSE(MeasureSaved(MadeUpSaved<1>::Construct, &undefined));
}

}  // namespace
}  // namespace vramtrace::shim::keepers

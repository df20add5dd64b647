// Measures where the running PyTorch keeps the parts of an autograd graph. The offsets differ
// between releases, so they are taken from its own objects and not from its version.
#pragma once

#include <optional>

namespace vramtrace::shim::keepers {

// The offsets in a TensorImpl and its AutogradMeta, which no release has moved.
inline constexpr int kAutogradOfTensor = 24;
inline constexpr int kGradientOfAutograd = 40;
inline constexpr int kNodeOfAutograd = 48;

// Whether those offsets lead from the TensorImpl to that node. It cannot fault.
bool HasNode(const void* tensor, const void* node);

// The offsets in a Node.
struct NodeLayout {
  int number;
  int edges;
  int bytes;    // The size of the base class, after which a node's own members begin.
  int context;  // The Python object of a custom function's node.
  int edge_bytes;
};

// Follows the graph from `node` to an AccumulateGrad, whose number and tensor are recognisable. It
// only reads, but it can fault if another thread frees the graph.
std::optional<NodeLayout> MeasureNodes(const void* node);

// The mangled name in the type_info of an object with virtual functions.
const char* ClassOf(const void* object);

// The offsets in a SavedVariable.
struct SavedLayout {
  int bytes;
  int flags;
};

// SavedVariable's constructor. `tensor` points to the pointer to a TensorImpl.
using ConstructSaved = void(void* saved, const void* const* tensor, bool is_output, bool is_view);

// Saves PyTorch's undefined tensor, which takes no reference and leaves nothing to destroy.
std::optional<SavedLayout> MeasureSaved(ConstructSaved* construct, const void* undefined_tensor);

}  // namespace vramtrace::shim::keepers

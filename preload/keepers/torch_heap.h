// Reads PyTorch's tensors and autograd graphs by their offsets. Asking PyTorch could run a hook,
// copy a storage or make a node. A tensor is believed only if it has TensorImpl's table of
// functions.
#pragma once

#include <span>

#include "keepers/python_heap.h"

namespace vramtrace::shim::keepers {

// The offsets in an autograd Node, and in a SavedVariable.
struct GraphLayout {
  std::string_view release;
  int node_number;
  int node_edges;
  int node_bytes;
  int node_context;  // The Python object of a custom function's node.
  int edge_bytes;
  int saved_bytes;
  int saved_flags;
};

class TorchHeap {
 public:
  // Looks up what it needs, so it must not run in the child. False if something is missing.
  bool Open(const PythonHeap& python);

  // Where in a Python object of that type its TensorImpl or StorageImpl is, or 0 if it has none.
  int OffsetOfTensor(Object type) const;
  int OffsetOfStorage(Object type) const;

  // These take null, and give it for what is absent.
  bool IsTensor(Object tensor) const {
    return tensor != nullptr && Field<Object>(tensor, 0) == tensor_functions_;
  }
  Object StorageOf(Object tensor) const {
    return IsTensor(tensor) ? Field<Object>(tensor, 16) : nullptr;
  }
  Object BlockOf(Object storage) const {
    return storage != nullptr && Field<Object>(storage, 0) == storage_functions_
               ? Field<Object>(storage, 16)
               : nullptr;
  }
  Object GradientOf(Object tensor) const { return FieldOfAutograd(tensor, 40); }
  Object NodeOf(Object tensor) const {
    return graphs_ != nullptr ? FieldOfAutograd(tensor, 48) : nullptr;
  }
  // 0 if it is not known.
  static uint64_t CountElements(Object tensor);

  // The rest needs a release whose graphs are known.
  bool knows_graphs() const { return graphs_ != nullptr; }
  uint64_t NumberOf(Object node) const { return Field<uint64_t>(node, graphs_->node_number); }
  template <typename Function>
  void ForEachEdge(Object node, const Function& visit) const {
    const auto* end = Field<const char*>(node, graphs_->node_edges + 8);
    for (const auto* edge = Field<const char*>(node, graphs_->node_edges); edge < end;
         edge += graphs_->edge_bytes)
      visit(Field<Object>(edge, 0));
  }
  Object ContextOf(Object node) const;
  Object LeafOf(Object node) const;  // The tensor whose gradient it accumulates.

  // The words of a node, or of a custom function's context, in which it may have saved tensors.
  std::span<const uintptr_t> WordsOfNode(Object node) const;
  std::span<const uintptr_t> WordsOfContext(Object context) const;
  template <typename Function>
  void ForEachSaved(std::span<const uintptr_t> words, const Function& visit) const {
    const size_t step = static_cast<size_t>(graphs_->saved_bytes) / sizeof(uintptr_t);
    for (size_t i = 0; i + 3 <= words.size(); ++i) {
      const bool is_single = i + step <= words.size() && IsSaved(&words[i]);
      const std::span<const uintptr_t> saved =
          is_single ? words.subspan(i, step) : AsVector(&words[i]);
      for (size_t at = 0; at < saved.size(); at += step) {
        if (is_single || IsSaved(&saved[at])) visit(reinterpret_cast<Object>(saved[at]));
      }
    }
  }

 private:
  Object FieldOfAutograd(Object tensor, int offset) const {
    const Object meta = IsTensor(tensor) ? Field<Object>(tensor, 24) : nullptr;
    return meta != nullptr ? Field<Object>(meta, offset) : nullptr;
  }
  bool IsSaved(const uintptr_t* words) const;
  std::span<const uintptr_t> AsVector(const uintptr_t* words) const;

  const PythonHeap* python_ = nullptr;
  const GraphLayout* graphs_ = nullptr;
  Object tensor_functions_ = nullptr;
  Object storage_functions_ = nullptr;
};

}  // namespace vramtrace::shim::keepers

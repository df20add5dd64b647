// Reads PyTorch's tensors and autograd graphs by their offsets. Asking PyTorch could run a hook,
// copy a storage or make a node. A tensor is believed only if it has TensorImpl's table of
// functions.
#pragma once

#include <span>

#include "keepers/graph_layout.h"
#include "keepers/python_heap.h"

namespace vramtrace::shim::keepers {

class TorchHeap {
 public:
  // Looks up what it needs, so it must not run in the child. False if something is missing.
  bool Open(const PythonHeap& python);

  // Call it when PyTorch has given that node to that TensorImpl. The first call settles whether
  // NodeOf reads the right word.
  static void CheckNodeOfTensor(Object tensor, Object node);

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
  Object GradientOf(Object tensor) const { return FieldOfAutograd(tensor, kGradientOfAutograd); }
  Object NodeOf(Object tensor) const { return FieldOfAutograd(tensor, kNodeOfAutograd); }
  // 0 if it is not known.
  static uint64_t CountElements(Object tensor);

  // False if graphs cannot be read, or if one had to be left out.
  bool knows_graphs() const { return saved_.bytes != 0 && !has_left_out_graph_; }
  // Whether that is because this PyTorch's layout is unknown.
  bool has_unknown_layout() const { return saved_.bytes == 0 || has_failed_to_measure_; }
  // Measures the nodes' layout, unless it is known. The rest needs a node for which this was true.
  bool CanRead(Object node) const;
  uint64_t NumberOf(Object node) const { return Field<uint64_t>(node, nodes_.number); }
  template <typename Function>
  void ForEachEdge(Object node, const Function& visit) const {
    const auto* end = Field<const char*>(node, nodes_.edges + 8);
    for (const auto* edge = Field<const char*>(node, nodes_.edges); edge < end;
         edge += nodes_.edge_bytes)
      visit(Field<Object>(edge, 0));
  }
  Object ContextOf(Object node) const;
  Object LeafOf(Object node) const;  // The tensor whose gradient it accumulates.

  // The words of a node, or of a custom function's context, in which it may have saved tensors.
  std::span<const uintptr_t> WordsOfNode(Object node) const;
  std::span<const uintptr_t> WordsOfContext(Object context) const;
  template <typename Function>
  void ForEachSaved(std::span<const uintptr_t> words, const Function& visit) const {
    const size_t step = static_cast<size_t>(saved_.bytes) / sizeof(uintptr_t);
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
    const Object meta = IsTensor(tensor) ? Field<Object>(tensor, kAutogradOfTensor) : nullptr;
    return meta != nullptr ? Field<Object>(meta, offset) : nullptr;
  }
  bool IsSaved(const uintptr_t* words) const;
  std::span<const uintptr_t> AsVector(const uintptr_t* words) const;

  const PythonHeap* python_ = nullptr;
  SavedLayout saved_ = {};  // Each is zero until it is measured.
  // It is kept for later walks, whose graphs a backward pass may be taking apart.
  static inline constinit NodeLayout nodes_ = {};
  bool has_glibcs_malloc_ = false;
  mutable bool has_failed_to_measure_ = false;
  mutable bool has_left_out_graph_ = false;
  Object tensor_functions_ = nullptr;
  Object storage_functions_ = nullptr;
};

}  // namespace vramtrace::shim::keepers

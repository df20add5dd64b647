#include "keepers/torch_heap.h"

#include <array>

#include "base/readable.h"

namespace vramtrace::shim::keepers {
namespace {

// From each wheel's headers.
constexpr std::array<GraphLayout, 2> kGraphLayouts = {{
    {"2.7.", 24, 96, 472, 472, 24, 104, 48},
    {"2.16.", 16, 88, 464, 112, 16, 80, 40},
}};

constexpr size_t kLargestNode = 4096;

// The mangled name in its type_info.
std::string_view ClassOf(Object node) {
  return Field<const char*>(Field<Object>(Field<Object>(node, 0), -8), 8);
}

}  // namespace

bool TorchHeap::Open(const PythonHeap& python) {
  const Object* tensor = nullptr;
  const Object* storage = nullptr;
  if (!LookUp(tensor, "_ZTVN3c1010TensorImplE") || !LookUp(storage, "_ZTVN3c1011StorageImplE"))
    return false;
  python_ = &python;
  // An object points past the first two entries.
  tensor_functions_ = static_cast<Object>(tensor + 2);
  storage_functions_ = static_cast<Object>(storage + 2);
  const Object module = python.ItemOf(python.modules(), "torch.version");
  const std::string_view release =
      module != nullptr ? python.Ascii(python.ItemOf(python.DictOf(module), "__version__")) : "";
  for (const GraphLayout& layout : kGraphLayouts) {
    if (release.starts_with(layout.release)) graphs_ = &layout;
  }
  return true;
}

// Two lists of hooks follow it. What precedes it depends on the release.
int TorchHeap::OffsetOfTensor(Object type) const {
  const Object base = python_->FindBase(type, "torch._C.TensorBase");
  const ssize_t size = base != nullptr ? Field<ssize_t>(base, kTypeInstanceSize) : 0;
  return size == 40 || size == 48 ? static_cast<int>(size) - 24 : 0;
}

int TorchHeap::OffsetOfStorage(Object type) const {
  const Object base = python_->FindBase(type, "torch._C.StorageBase");
  if (base == nullptr) return 0;
  return Field<ssize_t>(base, kTypeInstanceSize) >= 40 ? 24 : 16;
}

// The rank is followed by room for five sizes and five strides, the offset, and their product.
uint64_t TorchHeap::CountElements(Object tensor) {
  for (const int offset : {56, 64}) {
    const auto* words =
        reinterpret_cast<const uint64_t*>(static_cast<const char*>(tensor) + offset);
    uint64_t product = 1;
    for (uint64_t i = 0; i < words[0] && i < 5; ++i) product *= words[1 + i];
    if (words[0] <= 5 && product == words[12] && product != 0) return product;
  }
  return 0;
}

Object TorchHeap::ContextOf(Object node) const {
  return ClassOf(node).ends_with("6PyNodeE") ? Field<Object>(node, graphs_->node_context) : nullptr;
}

Object TorchHeap::LeafOf(Object node) const {
  return ClassOf(node).ends_with("14AccumulateGradE") ? Field<Object>(node, graphs_->node_bytes)
                                                      : nullptr;
}

// Each kind of node has its own size, which nothing exports. glibc's malloc keeps it before the
// node. Other allocators put blocks of one size side by side, so the next node marks the end.
std::span<const uintptr_t> TorchHeap::WordsOfNode(Object node) const {
  const auto* words = static_cast<const uintptr_t*>(node);
  const size_t first = static_cast<size_t>(graphs_->node_bytes) / sizeof(uintptr_t);
  const size_t chunk = (words[-1] & ~uintptr_t{15}) / sizeof(uintptr_t);
  if (chunk > first && chunk <= kLargestNode / sizeof(uintptr_t) && words[chunk - 1] % 2 == 1)
    return {words + first, words + chunk - 1};

  constexpr uintptr_t kSameLibrary = 16 << 20;
  size_t end = first;
  while (end < kLargestNode / 2 / sizeof(uintptr_t) &&
         words[end] - words[0] + kSameLibrary > 2 * kSameLibrary)
    ++end;
  return {words + first, words + end};
}

std::span<const uintptr_t> TorchHeap::WordsOfContext(Object context) const {
  const Object base = python_->FindBase(PythonHeap::TypeOf(context), "torch._C._FunctionBase");
  if (base == nullptr) return {};
  return {static_cast<const uintptr_t*>(context),
          Field<size_t>(base, kTypeInstanceSize) / sizeof(uintptr_t)};
}

// A tensor, no forward gradient, a small output number, five flags of which the first is off, and
// no hooks.
bool TorchHeap::IsSaved(const uintptr_t* words) const {
  const int flags = graphs_->saved_flags;
  return words[0] != 0 && words[0] % sizeof(Object) == 0 && (words[1] | words[2]) == 0 &&
         Field<uint32_t>(words, flags - 4) < 1 << 16 &&
         (Field<uint64_t>(words, flags) & 0xfe'fefe'feff) == 0 &&
         Field<Object>(words, flags + 8) == nullptr && IsReadable(words[0]) &&
         IsTensor(reinterpret_cast<Object>(words[0]));
}

// The contents of a std::vector<SavedVariable>, if the three words can be one.
std::span<const uintptr_t> TorchHeap::AsVector(const uintptr_t* words) const {
  constexpr uintptr_t kMostBytes = 1 << 22;
  const uintptr_t bytes = words[1] - words[0];
  const auto size = static_cast<uintptr_t>(graphs_->saved_bytes);
  const bool can_be = bytes > 0 && bytes % size == 0 && words[0] % sizeof(Object) == 0 &&
                      words[2] >= words[1] && words[2] - words[0] < kMostBytes &&
                      bytes < kMostBytes && (words[2] - words[0]) % size == 0 &&
                      IsReadable(words[0]) && IsReadable(words[1] - 8);
  if (!can_be) return {};
  return {reinterpret_cast<const uintptr_t*>(words[0]), bytes / sizeof(uintptr_t)};
}

}  // namespace vramtrace::shim::keepers

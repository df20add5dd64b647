#include "keepers/torch_heap.h"

#include <atomic>
#include <utility>

#include "base/readable.h"
#include "base/system.h"

namespace vramtrace::shim::keepers {
namespace {

constexpr size_t kLargestNode = 4096;

enum class Verdict : uint8_t { kNone, kRight, kWrong };
constinit std::atomic<Verdict> g_node_of_tensor = Verdict::kNone;

bool IsOfClass(Object node, std::string_view end_of_name) {
  return std::string_view(ClassOf(node)).ends_with(end_of_name);
}

}  // namespace

bool TorchHeap::Open(const PythonHeap& python) {
  const Object* tensor = nullptr;
  const Object* storage = nullptr;
  if (!LookUp(tensor, "_ZTVN3c1010TensorImplE") || !LookUp(storage, "_ZTVN3c1011StorageImplE"))
    return false;
  python_ = &python;
  has_glibcs_malloc_ =
      FindBeside("malloc", AnyDefinition("gnu_get_libc_version")) == AnyDefinition("malloc");
  // An object points past the first two entries.
  tensor_functions_ = static_cast<Object>(tensor + 2);
  storage_functions_ = static_cast<Object>(storage + 2);
  ConstructSaved* construct = nullptr;
  Object undefined = nullptr;
  if (g_node_of_tensor != Verdict::kWrong &&
      LookUp(construct, "_ZN5torch8autograd13SavedVariableC2ERKN2at6TensorEbb") &&
      LookUp(undefined, "_ZN3c1019UndefinedTensorImpl10_singletonE"))
    saved_ = MeasureSaved(construct, undefined).value_or(SavedLayout{});
  return true;
}

void TorchHeap::CheckNodeOfTensor(Object tensor, Object node) {
  if (g_node_of_tensor.load(std::memory_order_relaxed) != Verdict::kNone || node == nullptr) return;
  const KeepErrno keep_errno;
  g_node_of_tensor = HasNode(tensor, node) ? Verdict::kRight : Verdict::kWrong;
}

bool TorchHeap::CanRead(Object node) const {
  if (saved_.bytes == 0 || nodes_.bytes != 0) return saved_.bytes != 0;
  // The child may end while it measures.
  const bool had_left_out = std::exchange(has_left_out_graph_, true);
  Commit();
  NodeLayout layout = MeasureNodes(node).value_or(NodeLayout{});
  const int bytes = std::exchange(layout.bytes, 0);
  nodes_ = layout;
  Commit();
  nodes_.bytes = bytes;
  has_failed_to_measure_ = bytes == 0;
  if (bytes != 0) has_left_out_graph_ = had_left_out;
  return bytes != 0;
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
  const Object context =
      IsOfClass(node, "6PyNodeE") ? Field<Object>(node, nodes_.context) : nullptr;
  if (context == nullptr || !WordsOfContext(context).empty()) return context;
  has_left_out_graph_ = true;
  return nullptr;
}

Object TorchHeap::LeafOf(Object node) const {
  return IsOfClass(node, "14AccumulateGradE") ? Field<Object>(node, nodes_.bytes) : nullptr;
}

// Each kind of node has its own size, which nothing exports. glibc's malloc keeps it before the
// block, in which make_shared puts two words of its own first. Other allocators put blocks of one
// size side by side, so the next node marks the end.
std::span<const uintptr_t> TorchHeap::WordsOfNode(Object node) const {
  if (IsOfClass(node, "14AccumulateGradE")) return {};
  const auto* words = static_cast<const uintptr_t*>(node);
  const size_t first = static_cast<size_t>(nodes_.bytes) / sizeof(uintptr_t);
  for (const uintptr_t* block : {words, words - 2}) {
    const size_t chunk = (block[-1] & ~uintptr_t{15}) / sizeof(uintptr_t);
    if (block + chunk > words + first && chunk <= kLargestNode / sizeof(uintptr_t) &&
        block[chunk - 1] % 2 == 1)
      return {words + first, block + chunk - 1};
  }
  if (has_glibcs_malloc_) {
    has_left_out_graph_ = true;
    return {};
  }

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
  const int flags = saved_.flags;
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
  const auto size = static_cast<uintptr_t>(saved_.bytes);
  const bool can_be = bytes > 0 && bytes % size == 0 && words[0] % sizeof(Object) == 0 &&
                      words[2] >= words[1] && words[2] - words[0] < kMostBytes &&
                      bytes < kMostBytes && (words[2] - words[0]) % size == 0 &&
                      IsReadable(words[0]) && IsReadable(words[1] - 8);
  if (!can_be) return {};
  return {reinterpret_cast<const uintptr_t*>(words[0]), bytes / sizeof(uintptr_t)};
}

}  // namespace vramtrace::shim::keepers

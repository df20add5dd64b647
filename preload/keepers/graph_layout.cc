#include "keepers/graph_layout.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/readable.h"
#include "host/text.h"

namespace vramtrace::shim::keepers {
namespace {

constexpr int kWord = sizeof(uintptr_t);
constexpr int kLargestBaseOfNodes = 1024;

uintptr_t TypeInfoOf(uintptr_t object) { return Peek(Peek(object, 0), -kWord); }

std::string_view NameIn(uintptr_t type_info) {
  const uintptr_t name = Peek(type_info, kWord);
  return name != 0 && IsReadable(name & ~uintptr_t{kWord - 1}) ? reinterpret_cast<const char*>(name)
                                                               : "";
}

// The Itanium C++ ABI has one class of type_info for a single base at offset 0, and one for others.
uintptr_t FirstBaseOf(uintptr_t type_info) {
  const std::string_view kind = NameIn(TypeInfoOf(type_info));
  if (kind.ends_with("__si_class_type_infoE")) return Peek(type_info, 2 * kWord);
  return kind.ends_with("__vmi_class_type_infoE") ? Peek(type_info, 3 * kWord) : 0;
}

// The type_info of Node if the object is one, or else 0.
uintptr_t NodeTypeOf(uintptr_t object) {
  uintptr_t type = TypeInfoOf(object);
  while (type != 0 && NameIn(type) != "N5torch8autograd4NodeE") type = FirstBaseOf(type);
  return type;
}

// The size of the smart pointers that own nodes, or 0.
int PointerBytesOf(uintptr_t node) {
  const std::string_view base = NameIn(FirstBaseOf(NodeTypeOf(node)));
  if (protocol::StartsWith(base, "St23enable_shared_from_this")) return 2 * kWord;
  return base == "N3c1020intrusive_ptr_targetE" ? kWord : 0;
}

// Whether a std::vector<Edge> with some node in it is at that offset.
bool HasEdgesAt(uintptr_t node, int offset, int edge_bytes) {
  constexpr uintptr_t kMostEdges = 1 << 16;
  const auto step = static_cast<uintptr_t>(edge_bytes);
  const uintptr_t begin = Peek(node, offset);
  const uintptr_t end = Peek(node, offset + kWord);
  if ((end - begin) % step != 0 || (end - begin) / step > kMostEdges ||
      Peek(node, offset + 2 * kWord) < end)
    return false;
  bool has_node = false;
  for (uintptr_t edge = begin; edge != end; edge += step) {
    const uintptr_t next = Peek(edge, 0);
    if (next != 0 && NodeTypeOf(next) == 0) return false;
    has_node = has_node || next != 0;
  }
  return has_node;
}

// An operator's last input is mostly a weight or the newer of two graphs, so that way is short.
uintptr_t FindAccumulator(uintptr_t node, const NodeLayout& layout) {
  while (node != 0) {
    const auto* vector = reinterpret_cast<const uintptr_t*>(node) + layout.edges / kWord;
    node = 0;
    for (uintptr_t edge = vector[0]; edge < vector[1];
         edge += static_cast<uintptr_t>(layout.edge_bytes)) {
      const void* next = *reinterpret_cast<const void* const*>(edge);
      if (next == nullptr) continue;
      node = reinterpret_cast<uintptr_t>(next);
      if (std::string_view(ClassOf(next)).ends_with("14AccumulateGradE")) return node;
    }
  }
  return 0;
}

// The first offset from `first` on that passes the test, or 0.
template <typename Test>
int FindOffset(int first, const Test& test) {
  for (int offset = first; offset < kLargestBaseOfNodes; offset += kWord) {
    if (test(offset)) return offset;
  }
  return 0;
}

}  // namespace

bool HasNode(const void* tensor, const void* node) {
  return Peek(Peek(reinterpret_cast<uintptr_t>(tensor), kAutogradOfTensor), kNodeOfAutograd) ==
         reinterpret_cast<uintptr_t>(node);
}

const char* ClassOf(const void* object) {
  return (*static_cast<const char* const* const* const*>(object))[-1][1];
}

std::optional<NodeLayout> MeasureNodes(const void* node) {
  const auto start = reinterpret_cast<uintptr_t>(node);
  const int pointer_bytes = PointerBytesOf(start);
  if (pointer_bytes == 0) return std::nullopt;
  NodeLayout layout{};
  layout.edge_bytes = pointer_bytes + kWord;
  layout.edges =
      FindOffset(kWord, [&](int at) { return HasEdgesAt(start, at, layout.edge_bytes); });
  // Edges that lie further on are those of the next node in memory.
  if (layout.edges == 0 || layout.edges > kLargestBaseOfNodes / 4) return std::nullopt;
  const uintptr_t accumulator = FindAccumulator(start, layout);
  if (accumulator == 0) return std::nullopt;

  layout.number = FindOffset(kWord, [&](int at) { return Peek(accumulator, at) == UINT64_MAX; });
  // Its only member is its tensor, which points back to it from beside its own node.
  const auto has_tensor = [&](int at) {
    const uintptr_t autograd = Peek(Peek(accumulator, at), kAutogradOfTensor);
    return Peek(autograd, kNodeOfAutograd + pointer_bytes) == accumulator;
  };
  // The base ends in unused room that may hold a stale pointer, so the usual size is tried first.
  const int usual = layout.edges + 376;
  layout.bytes = has_tensor(usual) ? usual : FindOffset(layout.edges, has_tensor);
  layout.context = pointer_bytes == kWord ? layout.edges + 3 * kWord : layout.bytes;
  if (layout.number == 0 || layout.number > layout.edges || layout.bytes == 0) return std::nullopt;
  return layout;
}

std::optional<SavedLayout> MeasureSaved(ConstructSaved* construct, const void* undefined_tensor) {
  constexpr uint8_t kUntouched = 0xa5;
  alignas(64) std::array<uint8_t, 1024> saved;
  saved.fill(kUntouched);
  construct(saved.data(), &undefined_tensor, false, false);

  // After the tensor, all that it writes is zero but the first flag: that it is empty.
  const auto end = std::find_if(saved.rbegin(), saved.rend(), [](uint8_t byte) {
                     return byte != kUntouched;
                   }).base();
  const auto is_set = [](uint8_t byte) { return byte != 0 && byte != kUntouched; };
  if (std::memcmp(saved.data(), &undefined_tensor, kWord) != 0 ||
      std::count_if(saved.begin() + kWord, end, is_set) != 1)
    return std::nullopt;
  const SavedLayout layout{
      static_cast<int>(end - saved.begin() + kWord - 1) / kWord * kWord,
      static_cast<int>(std::find_if(saved.begin() + kWord, end, is_set) - saved.begin())};
  if (layout.flags % kWord != 0 || layout.flags + 2 * kWord > layout.bytes) return std::nullopt;
  return layout;
}

}  // namespace vramtrace::shim::keepers

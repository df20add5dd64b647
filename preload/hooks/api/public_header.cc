// The functions behind vramtrace.h, which finds them through the exported table `vramtrace_hooks`.
#include <algorithm>
#include <cstring>

#include "events/pool_event.h"
#include "events/segments.h"
#include "recorder/recorder.h"
#include "vramtrace.h"

namespace vramtrace::shim {
namespace {

using protocol::Action;

const char* NameOf(const char* pool) { return pool != nullptr && *pool != '\0' ? pool : "pool"; }

protocol::NamedDevice ReadDevice(const char* pool, const char* device) {
  if (device == nullptr) device = "";
  if (const auto parsed = protocol::ParseDevice(device)) return *parsed;
  static constinit Notice notice;
  notice.StartAndGive(
      "the pool '%.128s' reports the device '%.64s', which is none such as cuda:0, pinned or "
      "cpu; its blocks are shown under cuda:?",
      NameOf(pool), device);
  return {.index = protocol::kUnknownDevice};
}

// Takes "KV cache", as the summary prints it, for "kv_cache".
std::optional<protocol::Category> ReadCategory(const char* pool, const char* category) {
  if (category == nullptr || *category == '\0') return std::nullopt;
  const auto is_same = [](char key, char given) {
    return key == given || (key == '_' ? given == ' ' || given == '-' : key - 'a' + 'A' == given);
  };
  for (size_t i = 0; i < protocol::kCategories; ++i) {
    if (std::ranges::equal(protocol::kCategoryKeys[i], std::string_view(category), is_same))
      return static_cast<protocol::Category>(i);
  }
  static constinit Notice notice;
  notice.StartAndGive(
      "the pool '%.128s' reports the category '%.64s', which is none such as weights or "
      "kv_cache; its blocks are shown as other",
      NameOf(pool), category);
  return std::nullopt;
}

// A shape that does not fit the block is left out.
std::optional<ShapeView> ReadShape(const char* pool, const vramtrace_tensor& tensor, size_t bytes) {
  constexpr size_t kMaxRank = 64;
  constexpr size_t kMaxDtypeBytes = 64;
  if (tensor.rank == 0 && tensor.dtype == nullptr) return std::nullopt;
  bool fits = tensor.rank <= kMaxRank && (tensor.rank == 0 || tensor.sizes != nullptr);
  const std::span sizes(tensor.sizes, fits ? tensor.rank : 0);
  uint64_t storage = tensor.element_bytes;
  for (const int64_t size : sizes)
    fits = fits && size >= 0 && !__builtin_mul_overflow(storage, size, &storage);
  if (fits && storage <= bytes) {
    const char* dtype = tensor.dtype != nullptr ? tensor.dtype : "";
    return ShapeView::Named({dtype, strnlen(dtype, kMaxDtypeBytes)}, sizes, tensor.element_bytes,
                            tensor.element_bytes != 0 ? storage : bytes);
  }
  static constinit Notice notice;
  notice.StartAndGive(
      "the pool '%.128s' reports a shape that does not fit its block; such blocks have none",
      NameOf(pool));
  return std::nullopt;
}

void PoolAllocate(const char* pool, const char* device, const void* address, size_t bytes) {
  if (address == nullptr) return;
  RecordPoolEvent(Action::kAllocate, {NameOf(pool), address, ReadDevice(pool, device), bytes},
                  __builtin_return_address(0));
}

void PoolAllocateTensor(const char* pool, const char* device, const void* address, size_t bytes,
                        const vramtrace_tensor* given) {
  if (address == nullptr) return;
  const vramtrace_tensor tensor = given != nullptr ? *given : vramtrace_tensor{};
  const std::optional<ShapeView> shape = ReadShape(pool, tensor, bytes);
  RecordPoolEvent(
      Action::kAllocate,
      {NameOf(pool), address, ReadDevice(pool, device), bytes, shape ? &*shape : nullptr,
       tensor.name != nullptr ? tensor.name : "", ReadCategory(pool, tensor.category)},
      __builtin_return_address(0));
}

void PoolFree(const char* pool, const void* address) {
  if (address != nullptr)
    RecordPoolEvent(Action::kFree, {NameOf(pool), address}, __builtin_return_address(0));
}

void PoolFailed(const char* pool, const char* device, size_t bytes) {
  RecordPoolEvent(Action::kAllocateFailed, {NameOf(pool), nullptr, ReadDevice(pool, device), bytes},
                  __builtin_return_address(0));
}

void SegmentBegin() { ++t_segment_depth; }

void SegmentEnd() {
  if (t_segment_depth > 0) --t_segment_depth;
}

template <Action kAction>
void NamedMark(const char* name) {
  RecordMark(kAction, protocol::kHeaderMarks, 0, name, __builtin_return_address(0));
}

void RegionEnd() {
  RecordMark(Action::kEndRegion, protocol::kHeaderMarks, 0, nullptr, __builtin_return_address(0));
}

}  // namespace

VRAMTRACE_EXPORT constinit const vramtrace_hook_table vramtrace_hooks = {
    sizeof(vramtrace_hook_table),
    PoolAllocate,
    PoolFree,
    PoolFailed,
    SegmentBegin,
    SegmentEnd,
    NamedMark<Action::kMark>,
    NamedMark<Action::kBeginRegion>,
    RegionEnd,
    PoolAllocateTensor};

}  // namespace vramtrace::shim

// NVTX's interface for tools, declared without NVIDIA's header. The programs in
// tests/programs/marks check it by calling through that header.
#pragma once

#include <cstddef>
#include <cstdint>

namespace vramtrace::shim::nvtx {

using Handle = uintptr_t;  // Names a domain or a registered string.

enum class MessageType : int32_t { kNarrow = 1, kWide = 2, kRegistered = 3 };

struct Attributes {
  uint16_t version;
  uint16_t size;
  uint32_t category;
  uint64_t colour;
  uint64_t payload_type;
  uint64_t payload;
  MessageType message_type;
  const void* message;
};

// What a push or a pop returns when no tool counts the depth.
inline constexpr int kNoDepth = -2;

inline constexpr uint32_t kCallbacksTable = 1;
inline constexpr int kCoreModule = 1;
inline constexpr int kDomainModule = 5;

enum CoreCall : uint32_t {
  kMarkEx = 1,
  kMarkA = 2,
  kMarkW = 3,
  kRangeStartEx = 4,
  kRangeStartA = 5,
  kRangeStartW = 6,
  kRangeEnd = 7,
  kRangePushEx = 8,
  kRangePushA = 9,
  kRangePushW = 10,
  kRangePop = 11,
};

enum DomainCall : uint32_t {
  kDomainMarkEx = 1,
  kDomainRangeStartEx = 2,
  kDomainRangeEnd = 3,
  kDomainRangePushEx = 4,
  kDomainRangePop = 5,
  kDomainRegisterStringA = 10,
  kDomainRegisterStringW = 11,
  kDomainCreateA = 12,
  kDomainCreateW = 13,
};

// `get_slots` gives an array with one entry for each function of a module. An entry points to the
// function pointer through which NVTX calls it.
struct Callbacks {
  size_t size;
  int (*get_slots)(int module, void**** entries, unsigned* count);
};

using GetTable = const void*(uint32_t table);

}  // namespace vramtrace::shim::nvtx

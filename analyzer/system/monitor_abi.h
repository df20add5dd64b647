// What NVML and ROCm SMI fill in. tests/unit/monitor_test.cc holds these to the vendors' headers.
#pragma once

#include <array>
#include <cstdint>

namespace vramtrace {

inline constexpr int kNvmlInsufficientSize = 7;
inline constexpr uint64_t kNvmlNotAvailable = UINT64_MAX;

struct NvmlMemory {
  uint64_t total;
  uint64_t free;
  uint64_t used;
};

struct NvmlProcess {
  uint32_t pid;
  uint64_t bytes;
  std::array<uint32_t, 2> instance;
};

inline constexpr int kRocmVideoMemory = 0;

struct RocmProcess {
  uint32_t pid;
  uint32_t unread;
  uint64_t bytes;
  std::array<uint64_t, 14> rest;  // Room for later releases.
};

}  // namespace vramtrace

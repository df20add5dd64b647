// The constants and structs of CUDA, NVML and ROCm SMI that this folder uses, declared here so that
// the build needs no vendor's headers. tests/unit/monitor_test.cc checks them against the real
// ones.
#pragma once

#include <array>
#include <cstdint>

namespace vramtrace {

inline constexpr int kNoDevice = 100;  // The same error code in CUDA and HIP.
inline constexpr int kCudaDriverMismatch = 803;
inline constexpr int kCudaMultiprocessors = 16;
inline constexpr int kCudaMajor = 75;
inline constexpr int kCudaMinor = 76;

inline constexpr int kNvmlDieSensor = 0;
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

struct NvmlPci {
  std::array<char, 16> unread;
  uint32_t domain;
  uint32_t bus;
  uint32_t slot;
  std::array<uint32_t, 10> rest;
};

struct NvmlUtilization {
  uint32_t gpu;
  uint32_t memory;
};

inline constexpr int kRocmVideoMemory = 0;
inline constexpr int kRocmDriver = 0;
inline constexpr int kRocmEdgeSensor = 0;
inline constexpr int kRocmJunctionSensor = 1;
inline constexpr int kRocmCurrentReading = 0;

struct RocmProcess {
  uint32_t pid;
  uint32_t unread;
  uint64_t bytes;
  std::array<uint64_t, 14> rest;  // Room for fields that later releases of ROCm add.
};

}  // namespace vramtrace

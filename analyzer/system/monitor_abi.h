// The constants and structs of CUDA, NVML, ROCm SMI and AMD SMI that this folder uses, declared
// here so that the build needs no vendor's headers. tests/unit/monitor_test.cc checks them against
// the real ones, but for AMD SMI's, whose header is in no package that the build uses.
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

// Here `used` leaves out the driver's reserve.
struct NvmlMemory2 {
  uint32_t version = sizeof(NvmlMemory2) | 2 << 24;
  uint64_t total = 0;
  uint64_t reserved = 0;
  uint64_t free = 0;
  uint64_t used = 0;
};

struct NvmlSlice {
  uint32_t multiprocessors;
  std::array<uint32_t, 7> engines;
  uint64_t mebibytes;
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

inline constexpr int kRocmDriver = 0;
// These are the same in ROCm SMI and AMD SMI.
inline constexpr int kRocmVideoMemory = 0;
inline constexpr int kRocmSystemMemory = 2;  // GTT
inline constexpr int kRocmEdgeSensor = 0;
inline constexpr int kRocmJunctionSensor = 1;
inline constexpr int kRocmCurrentReading = 0;

struct RocmProcess {
  uint32_t pid;
  uint32_t unread;
  uint64_t bytes;
  std::array<uint64_t, 14> rest;  // Room for fields that later releases of ROCm add.
};

inline constexpr uint64_t kAmdInitGpus = 2;
inline constexpr int kAmdOutOfResources = 15;
inline constexpr uint32_t kAmdLeastNotAvailable = 0xffff;

// AMD SMI's structs change with its major version. Those below are of these: ROCm 7 and 10.
inline constexpr uint32_t kAmdFirstKnownVersion = 26;
inline constexpr uint32_t kAmdLastKnownVersion = 27;

struct AmdVersion {
  uint32_t major;
  std::array<uint64_t, 15> rest;
};

// The information on a chip begins with its name, and that on the driver with its version.
struct AmdText {
  std::array<char, 256> text;
  std::array<uint64_t, 224> rest;
};

struct AmdActivity {
  uint32_t percent;
  std::array<uint32_t, 15> rest;
};

struct AmdPower {
  uint64_t unread;
  uint32_t current_watts;
  uint32_t average_watts;
  std::array<uint64_t, 22> rest;
};

struct AmdProcess {
  std::array<char, 256> name;
  uint32_t pid;
  std::array<uint64_t, 9> unread;
  uint64_t system_bytes;
  uint64_t cpu_bytes;
  uint64_t video_bytes;
  std::array<uint64_t, 43> rest;
};
static_assert(sizeof(AmdProcess) == 704);

}  // namespace vramtrace

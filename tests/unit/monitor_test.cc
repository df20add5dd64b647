#include <gtest/gtest.h>
#include <nvml.h>
#include <rocm_smi/rocm_smi.h>

#include <cstddef>

#include "system/monitor_abi.h"

namespace vramtrace {
namespace {

TEST(MonitorAbi, Nvml) {
  EXPECT_EQ(kNvmlInsufficientSize, NVML_ERROR_INSUFFICIENT_SIZE);
  EXPECT_EQ(kNvmlNotAvailable, static_cast<uint64_t>(NVML_VALUE_NOT_AVAILABLE));
  EXPECT_EQ(sizeof(NvmlMemory), sizeof(nvmlMemory_t));
  EXPECT_EQ(offsetof(NvmlMemory, used), offsetof(nvmlMemory_t, used));
  EXPECT_EQ(sizeof(NvmlProcess), sizeof(nvmlProcessInfo_t));
  EXPECT_EQ(sizeof(NvmlProcess), sizeof(nvmlProcessInfo_v2_t));
  EXPECT_EQ(offsetof(NvmlProcess, bytes), offsetof(nvmlProcessInfo_t, usedGpuMemory));
}

TEST(MonitorAbi, RocmSmi) {
  EXPECT_EQ(kRocmVideoMemory, RSMI_MEM_TYPE_VRAM);
  EXPECT_GE(sizeof(RocmProcess), sizeof(rsmi_process_info_t));
  EXPECT_EQ(offsetof(RocmProcess, bytes), offsetof(rsmi_process_info_t, vram_usage));
}

}  // namespace
}  // namespace vramtrace

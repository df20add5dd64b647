#include <cuda.h>
#include <gtest/gtest.h>
#include <nvml.h>
#include <rocm_smi/rocm_smi.h>

#include <cstddef>

#include "system/monitor_abi.h"

namespace vramtrace {
namespace {

TEST(MonitorAbi, Cuda) {
  EXPECT_EQ(kNoDevice, CUDA_ERROR_NO_DEVICE);
  EXPECT_EQ(kCudaDriverMismatch, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
  EXPECT_EQ(kCudaMultiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  EXPECT_EQ(kCudaMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_EQ(kCudaMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

TEST(MonitorAbi, Nvml) {
  EXPECT_EQ(kNvmlDieSensor, NVML_TEMPERATURE_GPU);
  EXPECT_EQ(sizeof(NvmlPci), sizeof(nvmlPciInfo_t));
  EXPECT_EQ(offsetof(NvmlPci, domain), offsetof(nvmlPciInfo_t, domain));
  EXPECT_EQ(offsetof(NvmlPci, bus), offsetof(nvmlPciInfo_t, bus));
  EXPECT_EQ(offsetof(NvmlPci, slot), offsetof(nvmlPciInfo_t, device));
  EXPECT_EQ(sizeof(NvmlUtilization), sizeof(nvmlUtilization_t));
  EXPECT_EQ(offsetof(NvmlUtilization, gpu), offsetof(nvmlUtilization_t, gpu));
  EXPECT_EQ(kNvmlInsufficientSize, NVML_ERROR_INSUFFICIENT_SIZE);
  EXPECT_EQ(kNvmlNotAvailable, static_cast<uint64_t>(NVML_VALUE_NOT_AVAILABLE));
  EXPECT_EQ(sizeof(NvmlMemory), sizeof(nvmlMemory_t));
  EXPECT_EQ(offsetof(NvmlMemory, used), offsetof(nvmlMemory_t, used));
  EXPECT_EQ(NvmlMemory2{}.version, nvmlMemory_v2);
  EXPECT_EQ(offsetof(NvmlMemory2, total), offsetof(nvmlMemory_v2_t, total));
  EXPECT_EQ(offsetof(NvmlMemory2, reserved), offsetof(nvmlMemory_v2_t, reserved));
  EXPECT_EQ(offsetof(NvmlMemory2, used), offsetof(nvmlMemory_v2_t, used));
  EXPECT_EQ(sizeof(NvmlSlice), sizeof(nvmlDeviceAttributes_t));
  EXPECT_EQ(offsetof(NvmlSlice, multiprocessors),
            offsetof(nvmlDeviceAttributes_t, multiprocessorCount));
  EXPECT_EQ(sizeof(NvmlProcess), sizeof(nvmlProcessInfo_t));
  EXPECT_EQ(sizeof(NvmlProcess), sizeof(nvmlProcessInfo_v2_t));
  EXPECT_EQ(offsetof(NvmlProcess, bytes), offsetof(nvmlProcessInfo_t, usedGpuMemory));
}

TEST(MonitorAbi, RocmSmi) {
  EXPECT_EQ(kRocmVideoMemory, RSMI_MEM_TYPE_VRAM);
  EXPECT_EQ(kRocmSystemMemory, RSMI_MEM_TYPE_GTT);
  EXPECT_EQ(kRocmDriver, RSMI_SW_COMP_DRIVER);
  EXPECT_EQ(kRocmEdgeSensor, RSMI_TEMP_TYPE_EDGE);
  EXPECT_EQ(kRocmJunctionSensor, RSMI_TEMP_TYPE_JUNCTION);
  EXPECT_EQ(kRocmCurrentReading, RSMI_TEMP_CURRENT);
  EXPECT_GE(sizeof(RocmProcess), sizeof(rsmi_process_info_t));
  EXPECT_EQ(offsetof(RocmProcess, bytes), offsetof(rsmi_process_info_t, vram_usage));
}

}  // namespace
}  // namespace vramtrace

// libcudart: what a device is like.
#include "runtime/runtime.h"

using simgpu::Report;

namespace {

int Attribute(CUdevice_attribute attribute, int device) {
  int value = 0;
  SIMGPU_DRIVER(cuDeviceGetAttribute, 2000, &value, attribute, device);
  return value;
}

}  // namespace

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return Report(SIMGPU_DRIVER(cuDeviceGetAttribute, 2000, value, attribute, device));
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  cudaDeviceProp& p = *properties = {};
  if (const cudaError_t error = SIMGPU_DRIVER(cuDeviceGetUuid, 11040, &p.uuid, device)) {
    return Report(error);
  }
  SIMGPU_DRIVER(cuDeviceGetName, 2000, p.name, sizeof(p.name), device);
  SIMGPU_DRIVER(cuDeviceTotalMem, 3020, &p.totalGlobalMem, device);
  p.pciBusID = Attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device);
  p.major = Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  p.multiProcessorCount = Attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
  p.warpSize = Attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE, device);
  p.maxThreadsPerBlock = Attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, device);
  p.maxThreadsPerMultiProcessor =
      Attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, device);
  p.maxBlocksPerMultiProcessor =
      Attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, device);
  p.regsPerBlock = Attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, device);
  p.regsPerMultiprocessor = Attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, device);
  p.sharedMemPerBlock = Attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, device);
  p.sharedMemPerBlockOptin =
      Attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device);
  p.sharedMemPerMultiprocessor =
      Attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, device);
  p.unifiedAddressing = Attribute(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, device);
  p.managedMemory = Attribute(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, device);
  p.memoryPoolsSupported = Attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, device);
  for (int axis = 0; axis < 3; ++axis) {
    p.maxThreadsDim[axis] = Attribute(
        static_cast<CUdevice_attribute>(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis), device);
    p.maxGridSize[axis] = Attribute(
        static_cast<CUdevice_attribute>(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis), device);
  }
  return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  return Report(SIMGPU_DRIVER(cuDeviceCanAccessPeer, 4000, can, device, peer));
}

cudaError_t cudaDeviceGetPCIBusId(char* id, int length, int device) {
  return Report(SIMGPU_DRIVER(cuDeviceGetPCIBusId, 4010, id, length, device));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  *greatest = -5;
  return cudaSuccess;
}

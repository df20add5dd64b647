// libcuda.so.1. Functions that are not here are generated stubs: see stubs.cmake.
#include <cuda.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>

#include "device_memory.h"

struct CUctx_st {
  std::atomic<bool> active;
};

struct NamedFunction {
  const char* name;
  void* function;
};

// Every export, ending with a null name.
extern "C" const NamedFunction simgpu_functions[];  // NOLINT(modernize-avoid-c-arrays)

namespace {

std::array<CUctx_st, 64> g_contexts;
thread_local CUcontext t_context = nullptr;
std::atomic<bool> g_initialized = false;

bool IsDevice(CUdevice device) { return device >= 0 && device < simgpu::DeviceCount(); }
int CurrentDevice() { return static_cast<int>(t_context - g_contexts.data()); }

CUresult ContextError() {
  if (!g_initialized) return CUDA_ERROR_NOT_INITIALIZED;
  return t_context == nullptr ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS;
}

template <typename T, typename Value>
CUresult Give(T* out, Value value) {
  if (out == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *out = static_cast<T>(value);
  return CUDA_SUCCESS;
}

// As an A100 has them.
int Attribute(CUdevice_attribute attribute) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return 8;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      return 108;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
      return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
      return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
      return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
      return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
      return 65535;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
      return 2048;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:
      return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR:
      return 65536;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
      return 48 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
      return 163 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
      return 164 << 10;
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
      return 1;
    default:
      return 0;
  }
}

// The versions from which cudaTypedefs.h gives these functions their second signature.
std::string ExportFor(std::string_view name, int version) {
  constexpr std::array<std::pair<std::string_view, int>, 5> kSecondSignatures = {{
      {"cuMemAlloc", 3020},
      {"cuMemFree", 3020},
      {"cuMemGetInfo", 3020},
      {"cuDeviceTotalMem", 3020},
      {"cuGetProcAddress", 12000},
  }};
  for (const auto& [function, since] : kSecondSignatures) {
    if (function == name && version >= since) return std::string(name) + "_v2";
  }
  return std::string(name);
}

}  // namespace

CUresult cuInit(unsigned int /*flags*/) {
  g_initialized = simgpu::DeviceCount() > 0;
  return g_initialized ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int* version) { return Give(version, 13020); }
CUresult cuDeviceGetCount(int* count) { return Give(count, simgpu::DeviceCount()); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*device*/) {
  return Give(bytes, simgpu::Capacity());
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return IsDevice(ordinal) ? Give(device, ordinal) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice /*device*/) {
  std::snprintf(name, static_cast<size_t>(length), "Simulated GPU");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return IsDevice(device) ? Give(value, Attribute(attribute)) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
  g_contexts.at(device).active = true;
  return Give(context, &g_contexts.at(device));
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned int* flags, int* active) {
  if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
  *flags = 0;
  return Give(active, g_contexts.at(device).active.load());
}

CUresult cuCtxGetCurrent(CUcontext* context) { return Give(context, t_context); }

CUresult cuCtxSetCurrent(CUcontext context) {
  t_context = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  const CUresult error = ContextError();
  return error != CUDA_SUCCESS ? error : Give(device, CurrentDevice());
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  if (const CUresult error = ContextError()) return error;
  if (address == nullptr || bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  void* block = simgpu::Allocate(CurrentDevice(), bytes);
  return block == nullptr ? CUDA_ERROR_OUT_OF_MEMORY
                          : Give(address, reinterpret_cast<uintptr_t>(block));
}

CUresult cuMemFreeHost(void* address) {
  return address == nullptr || simgpu::Free(address) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemFree(CUdeviceptr address) { return cuMemFreeHost(reinterpret_cast<void*>(address)); }

CUresult cuMemHostAlloc(void** address, size_t bytes, unsigned int /*flags*/) {
  *address = simgpu::Allocate(simgpu::kPinnedHost, bytes);
  return *address != nullptr || bytes == 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  if (const CUresult error = ContextError()) return error;
  *total = simgpu::Capacity();
  return Give(free, *total - simgpu::UsedBytes(CurrentDevice()));
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  const auto block = simgpu::AllocationAt(reinterpret_cast<void*>(address));
  if (!block) return CUDA_ERROR_INVALID_VALUE;
  const bool host = block->device == simgpu::kPinnedHost;
  if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
    return Give(static_cast<CUmemorytype*>(value),
                host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
  }
  if (attribute != CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) return CUDA_ERROR_NOT_SUPPORTED;
  return Give(static_cast<int*>(value), host ? 0 : block->device);
}

CUresult cuModuleLoadData(CUmodule* module, const void* /*image*/) {
  return Give(module, reinterpret_cast<CUmodule>(&g_contexts));
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* /*name*/) {
  return Give(function, reinterpret_cast<CUfunction>(module));
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  return Give(text, error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "simulated driver error");
}

// An unknown name succeeds, with a null pointer.
CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* status) {
  const std::string wanted = ExportFor(name, version);
  const NamedFunction* entry = simgpu_functions;
  while (entry->name != nullptr && wanted != entry->name) ++entry;
  Give(status,
       entry->name != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  return Give(function, entry->function);
}

#undef cuGetProcAddress
extern "C" CUresult cuGetProcAddress(const char* name, void** function, int version,
                                     cuuint64_t flags) {
  const CUresult result = cuGetProcAddress_v2(name, function, version, flags, nullptr);
  return result == CUDA_SUCCESS && *function == nullptr ? CUDA_ERROR_NOT_FOUND : result;
}

// libcudart: start-up, devices and errors.
#include <dlfcn.h>

#include <utility>

#include "runtime_state.h"

namespace {

thread_local cudaError_t t_last_error = cudaSuccess;

cudaError_t Initialize() {
  static const cudaError_t status = SIMGPU_DRIVER(cuInit, 0);
  return status;
}

int Attribute(CUdevice_attribute attribute, int device) {
  int value = 0;
  SIMGPU_DRIVER(cuDeviceGetAttribute, &value, attribute, device);
  return value;
}

}  // namespace

void* simgpu::DriverFunction(const char* name, int version) {
  using Resolver = decltype(&cuGetProcAddress_v2);
  static const auto resolve = []() -> Resolver {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (driver == nullptr) return nullptr;
    void* resolver = dlsym(driver, "cuGetProcAddress_v2");
    if (resolver == nullptr) return nullptr;
    // NVIDIA's runtime, too, asks the resolver for itself and uses the answer.
    reinterpret_cast<Resolver>(resolver)("cuGetProcAddress", &resolver, 12000, 0, nullptr);
    return reinterpret_cast<Resolver>(resolver);
  }();
  void* function = nullptr;
  if (resolve != nullptr) resolve(name, &function, version, 0, nullptr);
  return function;
}

cudaError_t simgpu::EnterContext() {
  CUcontext context = nullptr;
  SIMGPU_DRIVER(cuCtxGetCurrent, &context);
  return context != nullptr ? cudaSuccess : cudaSetDevice(0);
}

cudaError_t simgpu::Report(int status) {
  if (status != cudaSuccess) t_last_error = static_cast<cudaError_t>(status);
  return static_cast<cudaError_t>(status);
}

using simgpu::Report;

cudaError_t cudaGetLastError() { return std::exchange(t_last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return t_last_error; }

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaSuccess) return "no error";
  if (error == cudaErrorNotSupported) return "operation not supported by the simulated GPU";
  return error == cudaErrorMemoryAllocation ? "out of memory" : "simulated runtime error";
}

const char* cudaGetErrorName(cudaError_t error) { return cudaGetErrorString(error); }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = 0;
  SIMGPU_DRIVER(cuDriverGetVersion, version);
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (const cudaError_t error = Initialize()) return Report(error);
  return Report(SIMGPU_DRIVER(cuDeviceGetCount, count));
}

cudaError_t cudaSetDevice(int device) {
  CUcontext context = nullptr;
  if (const cudaError_t error = Initialize()) return Report(error);
  if (const cudaError_t error = SIMGPU_DRIVER(cuDevicePrimaryCtxRetain, &context, device))
    return Report(error);
  return Report(SIMGPU_DRIVER(cuCtxSetCurrent, context));
}

cudaError_t cudaGetDevice(int* device) {
  if (const cudaError_t error = Initialize()) return Report(error);
  if (SIMGPU_DRIVER(cuCtxGetDevice, device) != cudaSuccess) *device = 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return Report(SIMGPU_DRIVER(cuDeviceGetAttribute, value,
                              static_cast<CUdevice_attribute>(attribute), device));
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  cudaDeviceProp& p = *properties = {};
  if (const cudaError_t error = SIMGPU_DRIVER(cuDeviceGet, &p.pciDeviceID, device))
    return Report(error);
  SIMGPU_DRIVER(cuDeviceGetName, p.name, sizeof(p.name), device);
  SIMGPU_DRIVER(cuDeviceTotalMem, &p.totalGlobalMem, device);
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
  for (int axis = 0; axis < 3; ++axis) {
    p.maxThreadsDim[axis] = Attribute(
        static_cast<CUdevice_attribute>(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis), device);
    p.maxGridSize[axis] = Attribute(
        static_cast<CUdevice_attribute>(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis), device);
  }
  return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int /*device*/, int /*peer*/) {
  *can = 0;
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(
    const char* name, void** function, unsigned int version,
    unsigned long long /*flags*/,  // NOLINT(google-runtime-int)
    cudaDriverEntryPointQueryResult* status) {
  *function = simgpu::DriverFunction(name, static_cast<int>(version));
  if (status != nullptr) {
    *status =
        *function != nullptr ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  }
  return cudaSuccess;
}

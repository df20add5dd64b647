// libcudart: start-up, the current device and errors.
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <utility>

#include "runtime/runtime.h"

using simgpu::Flags;
using simgpu::Report;

// NVIDIA's runtime asks for these first signatures, which the header keeps to itself.
using PFN_cuDevicePrimaryCtxRelease_v7000 = CUresult (*)(CUdevice);
using PFN_cuDevicePrimaryCtxReset_v7000 = CUresult (*)(CUdevice);

namespace {

thread_local cudaError_t t_last_error = cudaSuccess;

// Those that this runtime holds a reference to.
std::array<std::atomic<CUcontext>, 64> g_primary_contexts;

PFN_cuGetProcAddress_v12000 Resolver() {
  static const auto resolve = []() -> PFN_cuGetProcAddress_v12000 {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    void* resolver = driver != nullptr ? dlsym(driver, "cuGetProcAddress_v2") : nullptr;
    if (resolver == nullptr) return nullptr;
    // NVIDIA's runtime, too, asks the resolver for itself and uses the answer.
    reinterpret_cast<PFN_cuGetProcAddress_v12000>(resolver)("cuGetProcAddress", &resolver, 12000, 0,
                                                            nullptr);
    return reinterpret_cast<PFN_cuGetProcAddress_v12000>(resolver);
  }();
  return resolve;
}

cudaError_t Initialize() {
  static const cudaError_t status = SIMGPU_DRIVER(cuInit, 2000, 0);
  return status;
}

bool PrimaryIsActive(int device) {
  unsigned flags = 0;
  int active = 0;
  SIMGPU_DRIVER(cuDevicePrimaryCtxGetState, 7000, device, &flags, &active);
  return active != 0;
}

// Keeps one reference, however often a reset makes it start the context again.
cudaError_t StartPrimary(int device, CUcontext* context) {
  *context = PrimaryIsActive(device) ? g_primary_contexts.at(device).load() : nullptr;
  if (*context != nullptr) return cudaSuccess;
  if (const cudaError_t error = SIMGPU_DRIVER(cuDevicePrimaryCtxRetain, 7000, context, device)) {
    return error;
  }
  if (g_primary_contexts.at(device).exchange(*context) == nullptr) return cudaSuccess;
  return SIMGPU_DRIVER(cuDevicePrimaryCtxRelease, 7000, device);
}

// For a thread whose context cannot be used: it has none, or its device was reset.
cudaError_t FindDeviceToStart(int* device) {
  CUcontext current = nullptr;
  SIMGPU_DRIVER(cuCtxGetCurrent, 4000, &current);
  for (*device = 0; *device < std::ssize(g_primary_contexts); ++*device) {
    if (current == nullptr || current == g_primary_contexts.at(*device)) return cudaSuccess;
  }
  return cudaErrorContextIsDestroyed;
}

cudaError_t GetEntryPoint(const char* name, void** function, unsigned version, Flags flags,
                          bool per_thread, cudaDriverEntryPointQueryResult* status) {
  if (const cudaError_t error = Initialize()) return Report(error);
  if (per_thread && flags == cudaEnableDefault) flags = cudaEnablePerThreadDefaultStream;
  return Report(simgpu::CallDriver(Resolver(), name, function, version, flags, status));
}

}  // namespace

void* simgpu::DriverFunction(const char* name, int version, bool per_thread) {
  void* function = nullptr;
  CallDriver(
      Resolver(), name, &function, version,
      per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : CU_GET_PROC_ADDRESS_DEFAULT,
      nullptr);
  return function;
}

cudaError_t simgpu::EnterContext() {
  int device = 0;
  if (SIMGPU_DRIVER(cuCtxGetDevice, 2000, &device) == cudaSuccess) return cudaSuccess;
  if (const cudaError_t error = FindDeviceToStart(&device)) return Report(error);
  return cudaSetDevice(device);
}

cudaError_t simgpu::Report(int status) {
  if (status != cudaSuccess) t_last_error = static_cast<cudaError_t>(status);
  return static_cast<cudaError_t>(status);
}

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
  SIMGPU_DRIVER(cuDriverGetVersion, 2020, version);
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (const cudaError_t error = Initialize()) return Report(error);
  return Report(SIMGPU_DRIVER(cuDeviceGetCount, 2000, count));
}

cudaError_t cudaSetDevice(int device) {
  CUcontext context = nullptr;
  if (const cudaError_t error = Initialize()) return Report(error);
  if (const cudaError_t error = StartPrimary(device, &context)) return Report(error);
  return Report(SIMGPU_DRIVER(cuCtxSetCurrent, 4000, context));
}

cudaError_t cudaGetDevice(int* device) {
  if (const cudaError_t error = Initialize()) return Report(error);
  if (device == nullptr) return Report(cudaErrorInvalidValue);
  if (SIMGPU_DRIVER(cuCtxGetDevice, 2000, device) == cudaSuccess) return cudaSuccess;
  return Report(FindDeviceToStart(device));
}

cudaError_t cudaDeviceSynchronize() { return SIMGPU_FORWARD(cuCtxSynchronize, 2000); }

// Under a context that the program has created, it leaves all memory alone.
cudaError_t cudaDeviceReset() {
  int device = 0;
  if (const cudaError_t error = cudaGetDevice(&device)) return error;
  if (!PrimaryIsActive(device)) return cudaSuccess;
  CUcontext primary = nullptr;
  CUcontext current = nullptr;
  if (const cudaError_t error = StartPrimary(device, &primary)) return Report(error);
  SIMGPU_DRIVER(cuCtxGetCurrent, 4000, &current);
  if (current != nullptr && current != primary) return cudaSuccess;
  return Report(SIMGPU_DRIVER(cuDevicePrimaryCtxReset, 7000, device));
}

#if CUDART_VERSION < 13000
cudaError_t cudaThreadExit() { return cudaDeviceReset(); }
#endif

SIMGPU_PTSZ(cudaGetDriverEntryPoint,
            (const char* name, void** function, Flags flags,
             cudaDriverEntryPointQueryResult* status),
            GetEntryPoint(name, function, CUDART_VERSION, flags, kPerThread, status))
SIMGPU_PTSZ(cudaGetDriverEntryPointByVersion,
            (const char* name, void** function, unsigned version, Flags flags,
             cudaDriverEntryPointQueryResult* status),
            GetEntryPoint(name, function, version, flags, kPerThread, status))

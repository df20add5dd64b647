// libcuda: copies and fills, which are real, and kernels, which do nothing.
#include <algorithm>
#include <cstring>

#include "core/capture.h"
#include "driver/driver.h"

namespace {

Status Copy(void* to, const void* from, size_t bytes, StreamName stream) {
  if (bytes == 0) return kOk;
  if (to == nullptr || from == nullptr) return kInvalidValue;
  return Enqueue(stream, [=] { std::memmove(to, from, bytes); });
}

template <typename T>
Status Fill(CUdeviceptr address, T value, size_t count, StreamName stream) {
  if (count == 0) return kOk;
  if (address == 0) return kInvalidValue;
  return Enqueue(stream, [=] { std::fill_n(static_cast<T*>(Address(address)), count, value); });
}

}  // namespace

SIMGPU_PTDS(cuMemcpy, (CUdeviceptr to, CUdeviceptr from, size_t bytes),
            Copy(Address(to), Address(from), bytes, {nullptr, kPerThread}))
SIMGPU_PTDS(cuMemcpyHtoD_v2, (CUdeviceptr to, const void* from, size_t bytes),
            Copy(Address(to), from, bytes, {nullptr, kPerThread}))
SIMGPU_PTDS(cuMemcpyDtoH_v2, (void* to, CUdeviceptr from, size_t bytes),
            Copy(to, Address(from), bytes, {nullptr, kPerThread}))
SIMGPU_PTDS(cuMemcpyDtoD_v2, (CUdeviceptr to, CUdeviceptr from, size_t bytes),
            Copy(Address(to), Address(from), bytes, {nullptr, kPerThread}))

SIMGPU_PTSZ(cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
            Copy(Address(to), Address(from), bytes, {stream, kPerThread}))
SIMGPU_PTSZ(cuMemcpyHtoDAsync_v2, (CUdeviceptr to, const void* from, size_t bytes, CUstream stream),
            Copy(Address(to), from, bytes, {stream, kPerThread}))
SIMGPU_PTSZ(cuMemcpyDtoHAsync_v2, (void* to, CUdeviceptr from, size_t bytes, CUstream stream),
            Copy(to, Address(from), bytes, {stream, kPerThread}))
SIMGPU_PTSZ(cuMemcpyDtoDAsync_v2, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
            Copy(Address(to), Address(from), bytes, {stream, kPerThread}))

SIMGPU_PTSZ(cuMemcpyPeerAsync,
            (CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, size_t bytes, CUstream stream),
            Copy(Address(to), Address(from), bytes, {stream, kPerThread}))

SIMGPU_PTDS(cuMemsetD8_v2, (CUdeviceptr to, uint8_t value, size_t count),
            Fill(to, value, count, {nullptr, kPerThread}))
SIMGPU_PTDS(cuMemsetD32_v2, (CUdeviceptr to, uint32_t value, size_t count),
            Fill(to, value, count, {nullptr, kPerThread}))
SIMGPU_PTSZ(cuMemsetD8Async, (CUdeviceptr to, uint8_t value, size_t count, CUstream stream),
            Fill(to, value, count, {stream, kPerThread}))
SIMGPU_PTSZ(cuMemsetD32Async, (CUdeviceptr to, uint32_t value, size_t count, CUstream stream),
            Fill(to, value, count, {stream, kPerThread}))

SIMGPU_PTSZ(cuLaunchKernel,
            (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
             CUstream stream, void**, void**),
            Enqueue({stream, kPerThread}, nullptr))
SIMGPU_PTSZ(cuLaunchHostFunc, (CUstream stream, CUhostFn function, void* argument),
            Enqueue({stream, kPerThread}, [=] { function(argument); }))

CUresult cuModuleLoadData(CUmodule* module, const void* /*image*/) {
  static char the_module = 0;
  return Result(Give(Out(module), &the_module));
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) {
  return cuModuleLoadData(module, image);
}

CUresult cuModuleLoad(CUmodule* module, const char* path) { return cuModuleLoadData(module, path); }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* /*name*/) {
  return Result(Give(Out(function), module));
}

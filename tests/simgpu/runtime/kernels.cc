// libcudart: kernels, which do nothing but leave a node in a capture.
#include <optional>

#include "runtime/runtime.h"

namespace {

struct LaunchConfiguration {
  dim3 grid;
  dim3 block;
  size_t shared_bytes;
  void* stream;
};

thread_local std::optional<LaunchConfiguration> t_launch;

}  // namespace

SIMGPU_PTSZ(cudaLaunchKernel, (const void*, dim3, dim3, void**, size_t, cudaStream_t stream),
            SIMGPU_FORWARD_TWIN(cuLaunchKernel, 4000, nullptr, 1, 1, 1, 1, 1, 1, 0, stream, nullptr,
                                nullptr))
SIMGPU_PTSZ(cudaLaunchHostFunc, (cudaStream_t stream, cudaHostFn_t function, void* argument),
            SIMGPU_FORWARD_TWIN(cuLaunchHostFunc, 10000, stream, function, argument))

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* launch, const void* kernel,
                                void** arguments) {
  return cudaLaunchKernel(kernel, launch->gridDim, launch->blockDim, arguments,
                          launch->dynamicSmemBytes, launch->stream);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  *attributes = {};
  attributes->maxThreadsPerBlock = 1024;
  attributes->numRegs = 32;
  attributes->ptxVersion = attributes->binaryVersion = 80;
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* /*kernel*/,
                                                          int /*threads*/,
                                                          size_t /*shared_bytes*/) {
  *blocks = 1;
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned int /*flags*/) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared_bytes);
}

// What the code that nvcc generates calls.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" void** __cudaRegisterFatBinary(void* /*binary*/) {
  static void* handle = nullptr;
  return &handle;
}

extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                                void* stream) {
  t_launch = {grid, block, shared_bytes, stream};
  return 0;
}

extern "C" cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                                  void** stream) {
  if (!t_launch) return cudaErrorMissingConfiguration;
  *grid = t_launch->grid;
  *block = t_launch->block;
  *shared_bytes = t_launch->shared_bytes;
  *stream = t_launch->stream;
  return cudaSuccess;
}

extern "C" cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block,
                                          void** arguments, size_t shared_bytes,
                                          cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}
// NOLINTEND(bugprone-reserved-identifier)

// Autotuners compare these. Kernels do nothing, so all take as long.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t /*start*/, cudaEvent_t /*end*/) {
  *milliseconds = 10;
  return cudaSuccess;
}

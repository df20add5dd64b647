// libcudart: streams, events and kernels. Kernels do nothing, so everything is always complete.
#include <atomic>
#include <cstdint>
#include <optional>

#include "runtime_state.h"

namespace {

template <typename Handle>
cudaError_t NewHandle(Handle* handle) {
  static std::atomic<uintptr_t> next = 0x1000;
  *handle = reinterpret_cast<Handle>(next += 0x10);
  return simgpu::EnterContext();
}

struct LaunchConfiguration {
  dim3 grid;
  dim3 block;
  size_t shared_bytes;
  void* stream;
};

thread_local std::optional<LaunchConfiguration> t_launch;

}  // namespace

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return NewHandle(stream); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned int /*flags*/) {
  return NewHandle(stream);
}
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned int /*flags*/,
                                         int /*priority*/) {
  return NewHandle(stream);
}
cudaError_t cudaEventCreate(cudaEvent_t* event) { return NewHandle(event); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned int /*flags*/) {
  return NewHandle(event);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  *greatest = -5;
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t /*stream*/, cudaStreamCaptureStatus* status) {
  *status = cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* /*id*/,  // NOLINT(google-runtime-int)
                                     cudaGraph_t* /*graph*/, const cudaGraphNode_t** /*nodes*/,
#if CUDART_VERSION >= 13000
                                     const cudaGraphEdgeData** /*edges*/,
#endif
                                     size_t* /*count*/) {
  return cudaStreamIsCapturing(stream, status);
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
// NOLINTEND(bugprone-reserved-identifier)

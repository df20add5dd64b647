#include "symbols/libraries.h"

#include <array>
#include <utility>

#include "host/text.h"

namespace vramtrace {
namespace {

using protocol::BaseName;
using protocol::HasAny;
using protocol::StartsWithAny;

// A part of the path, and the name. The first that matches counts.
constexpr auto kKnownLibraries = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"/libnccl", "NCCL"},
    {"/libcublas", "cuBLAS"},
    {"/libcudnn", "cuDNN"},
    {"/libcufft", "cuFFT"},
    {"/libcurand", "cuRAND"},
    {"/libcusolver", "cuSOLVER"},
    {"/libcusparse", "cuSPARSE"},
    {"/libnvshmem", "NVSHMEM"},
    {"/libnvinfer", "TensorRT"},
    {"/librccl", "RCCL"},
    {"/librocblas", "rocBLAS"},
    {"/libhipblas", "hipBLAS"},
    {"/librocfft", "rocFFT"},
    {"/libMIOpen", "MIOpen"},
    {"/libtorch", "PyTorch"},
    {"/libc10", "PyTorch"},
    {"/libtensorflow", "TensorFlow"},
    {"/_pywrap_tensorflow", "TensorFlow"},
    {"/jaxlib/", "JAX"},
    {"/jax_plugins/", "JAX"},
    {"/cupy/", "CuPy"},
    {"/cupy_backends/", "CuPy"},
    {"/cuda/bindings/", "cuda-bindings"},
    {"/librmm", "RMM"},
    {"/libggml", "ggml"},
    {"/libmlx", "MLX"},
    {"/libffi", "ctypes"},
});

}  // namespace

bool ForwardsAllocations(std::string_view module) {
  return StartsWithAny(BaseName(module), {"libcuda.", "libcudart.", "libcudart-", "libamdhip64"}) ||
         module.starts_with("/System/Library/");
}

bool IsRuntimeEntry(std::string_view function) {
  return StartsWithAny(function,
                       {"cudaMalloc", "cudaFree", "cudaHostAlloc", "cudaHostRegister",
                        "cudaHostUnregister", "cudaIpcOpenMemHandle", "cudaIpcCloseMemHandle",
                        "cudaMemPoolImportPointer", "cudaExternalMemoryGetMapped", "cudaGraphAdd",
                        "cudaGraphLaunch", "cudaDeviceReset", "cudaThreadExit"}) &&
         function.find("::") == std::string_view::npos;
}

bool IsExit(std::string_view function) { return function == "exit" || function == "__GI_exit"; }

bool ForwardsRanges(std::string_view file) {
  return HasAny(file, {"-packages/nvtx/", "/cuda/nvtx.py", "/vramtrace/_", "contextlib"});
}

std::string LibraryName(std::string_view module) {
  for (const auto& [part, name] : kKnownLibraries) {
    if (HasAny(module, {part})) return std::string(name);
  }
  return std::string(BaseName(module));
}

bool IsFrameworkAllocator(std::string_view module) {
  return StartsWithAny(BaseName(module), {"libc10_cuda.", "libc10_hip."});
}

bool BypassesCache(std::string_view function) {
  return function.ends_with("::uncached_allocate") ||
         function.ends_with("::NativeCachingAllocator::allocate") ||
         HasAny(function, {"::NativeCachingAllocator::raw_alloc"});
}

bool TakesWorkspaces(std::string_view module, std::string_view function) {
  return StartsWithAny(BaseName(module), {"libtorch_cuda", "libtorch_hip"}) &&
         !function.starts_with("at::native::resize_bytes");
}

bool TakesArenas(std::string_view function) { return HasAny(function, {"BFCAllocator::"}); }

std::string_view ArenaSetting(std::string_view library) {
  if (library == "JAX") return "XLA_PYTHON_CLIENT_ALLOCATOR=platform";
  return library == "TensorFlow" ? "TF_GPU_ALLOCATOR=cuda_malloc_async" : "";
}

}  // namespace vramtrace

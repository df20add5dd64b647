#include "replay/libraries.h"

#include <array>
#include <utility>

#include "host/text.h"
#include "replay/frameworks.h"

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
    {"/cuda/bindings/", "cuda-bindings"},
    {"/librmm", "RMM"},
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

bool IsCommunicationLibrary(std::string_view module) {
  return StartsWithAny(BaseName(module), {"libnccl", "librccl", "libnvshmem"});
}

bool IsExit(std::string_view function) { return function == "exit" || function == "__GI_exit"; }

bool ForwardsRanges(std::string_view file) {
  return HasAny(file, {"-packages/nvtx/", "/cuda/nvtx.py", "/vramtrace/_", "contextlib"});
}

std::string LibraryName(std::string_view module) {
  for (const auto& [part, name] : kKnownLibraries) {
    if (HasAny(module, {part})) return std::string(name);
  }
  const FrameworkId framework = FrameworkOfLibrary(module);
  return std::string(framework != kNoFramework ? Frameworks()[framework].name : BaseName(module));
}

}  // namespace vramtrace

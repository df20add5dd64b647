#include "hooks/gpu/cuda_runtime.h"

#include "hooks/gpu/entry_points.h"

namespace vramtrace::shim {
namespace gpu {

constexpr protocol::Api kApi = protocol::Api::kCudaRuntime;
constexpr int kNoDriver = kCudaErrorInsufficientDriver;

VRAMTRACE_CUDA_RUNTIME(VRAMTRACE_DEFINE_EXPORT)
constexpr std::array kRows = {VRAMTRACE_CUDA_RUNTIME(VRAMTRACE_LIST_ROW)};

}  // namespace gpu

constinit const HookTable kCudaRuntimeHooks = gpu::kRows;

}  // namespace vramtrace::shim

#include "hooks/gpu/cuda_driver.h"

#include "hooks/gpu/entry_points.h"

namespace vramtrace::shim {
namespace gpu {

constexpr protocol::Api kApi = protocol::Api::kCudaDriver;
constexpr int kNoDriver = kCuErrorNotInitialized;

VRAMTRACE_CUDA_DRIVER(VRAMTRACE_DEFINE_EXPORT)
constexpr std::array kRows = {VRAMTRACE_CUDA_DRIVER(VRAMTRACE_LIST_ROW)};

}  // namespace gpu

constinit const HookTable kCudaDriverHooks = gpu::kRows;

}  // namespace vramtrace::shim

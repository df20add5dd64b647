#include "hooks/gpu/hip.h"

#include "hooks/gpu/entry_points.h"

namespace vramtrace::shim {
namespace gpu {

constexpr protocol::Api kApi = protocol::Api::kHip;
constexpr int kNoDriver = kHipErrorNoDevice;

VRAMTRACE_HIP(VRAMTRACE_DEFINE_EXPORT)
constexpr std::array kRows = {VRAMTRACE_HIP(VRAMTRACE_LIST_ROW)};

}  // namespace gpu

constinit const HookTable kHipHooks = gpu::kRows;

}  // namespace vramtrace::shim

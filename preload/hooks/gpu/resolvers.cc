// The hooks of cuGetProcAddress and its relatives. Every CUDA runtime, and some programs, find the
// driver's functions through them, so they hand out our wrappers.
#include "hooks/gpu/hooks.h"
#include "hooks/gpu/queries.h"

namespace vramtrace::shim::gpu {
namespace {

// Up to this version, the driver's rows are known to have each function's newest signature.
constexpr int kNewestCheckedVersion = 13050;

// A resolver returns the newest signature that is not above the version asked for.
const HookRow* DriverRow(std::string_view name, int version, bool per_thread) {
  const HookRow* newest = nullptr;
  for (const HookRow* row : kCudaDriverHooks) {
    if (row->name == name && row->since_version <= version && (per_thread || !row->per_thread)) {
      newest = row;
    }
  }
  return newest;
}

bool WantsPerThread(Call call, uint64_t flags) {
  return flags == kLookUpPerThread || (flags == 0 && call.row.per_thread);
}

}  // namespace

// cudaGetDriverEntryPointByVersion takes the same arguments.
int GetProcAddress(Call call, const char* name, void** function, int version, uint64_t flags,
                   Word status) {
  const int result = call.Forward(name, function, version, flags, status);
  if (result != kSuccess || name == nullptr || function == nullptr) return result;
  const HookRow* row = DriverRow(name, version, WantsPerThread(call, flags));
  if (row == nullptr) return result;
  if (version > kNewestCheckedVersion) {
    // A later driver may have added a signature that we do not know. So the function is wrapped
    // only if the newest version that we know resolves to the same pointer.
    const KeepErrno keep_errno;
    void* known = nullptr;
    call.Forward(name, &known, kNewestCheckedVersion, flags, Word{});
    if (known != *function) return result;
  }
  *function = row->Wrap(*function);
  return result;
}

// cudaGetDriverEntryPoint takes no version, and returns the signature for the runtime's own.
int GetEntryPoint(Call call, const char* name, void** function, uint64_t flags, Word status) {
  const int result = call.Forward(name, function, flags, status);
  if (result != kSuccess || name == nullptr || function == nullptr) return result;
  const int version = RuntimeVersion(call);
  const HookRow* row = DriverRow(name, version, WantsPerThread(call, flags));
  if (row != nullptr && version <= kNewestCheckedVersion) *function = row->Wrap(*function);
  return result;
}

// HIP gives each new signature a new name, so the version need not be checked.
int GetHipFunction(Call call, const char* name, void** function, Word c, Word d, Word e) {
  const int result = call.Forward(name, function, c, d, e);
  if (result != kSuccess || name == nullptr || function == nullptr) return result;
  const HookRow* row = FindHook(name);
  if (row != nullptr && row->api == protocol::Api::kHip) *function = row->Wrap(*function);
  return result;
}

}  // namespace vramtrace::shim::gpu

// The CUDA driver, and the resolver through which every runtime reaches it.
#include "base/system.h"
#include "hooks/driver_call.h"
#include "hooks/gpu_api.h"
#include "hooks/hook_table.h"

namespace vramtrace::shim {
namespace {

using protocol::Api;
using protocol::DeviceKind;

// Up to this version, the rows below are known to be each function's newest signature.
constexpr int kNewestCheckedVersion = 13000;

int MemAlloc(Call call, uint64_t* address, size_t bytes) {
  const DriverCall traced(call, Api::kCudaDriver, DeviceKind::kCuda);
  const int status = call.As<api::CuMemAlloc>()(address, bytes);
  traced.Allocated(status, address, bytes, traced.CurrentDevice("cuCtxGetDevice"));
  return status;
}

int MemFree(Call call, uint64_t address) {
  return DriverCall(call, Api::kCudaDriver, DeviceKind::kCuda).Free(address);
}

// The resolver returns the newest signature that is not above the version asked for.
const HookRow* RowFor(const char* name, int version) {
  const HookRow* newest = nullptr;
  for (const HookRow& row : kCudaDriverHooks) {
    if (row.since_version <= version && SameText(row.base_name, name)) newest = &row;
  }
  return newest;
}

template <typename... Status>
int GetProcAddress(Call call, const char* name, void** function, int version, uint64_t flags,
                   Status... status) {
  auto* resolve = call.As<int(const char*, void**, int, uint64_t, Status...)>();
  const int result = resolve(name, function, version, flags, status...);
  if (result != api::kSuccess || name == nullptr || function == nullptr) return result;
  const HookRow* row = RowFor(name, version);
  if (row == nullptr) return result;
  if (version > kNewestCheckedVersion) {
    // A later driver may have added a signature that we do not know. That one goes unwrapped.
    void* known = nullptr;
    resolve(name, &known, row->since_version, flags, Status{}...);
    if (known != *function) return result;
  }
  *function = row->wrap(*function);
  return result;
}

constexpr int (*kGetProcAddress)(Call, const char*, void**, int, uint64_t) = GetProcAddress;
constexpr int (*kGetProcAddressV2)(Call, const char*, void**, int, uint64_t,
                                   void*) = GetProcAddress;

// The rows of one function go from oldest to newest.
constexpr std::array kRows = {
    HookRow{"cuMemAlloc_v2", Wrappers<MemAlloc>::Wrap, "cuMemAlloc", 3020},
    HookRow{"cuMemFree_v2", Wrappers<MemFree>::Wrap, "cuMemFree", 3020},
    HookRow{"cuGetProcAddress", Wrappers<kGetProcAddress>::Wrap, "cuGetProcAddress", 11030},
    HookRow{"cuGetProcAddress_v2", Wrappers<kGetProcAddressV2>::Wrap, "cuGetProcAddress", 12000},
};

}  // namespace

constinit const std::span<const HookRow> kCudaDriverHooks = kRows;

// These hold the resolvers below to the declarations that are checked against NVIDIA's.
VRAMTRACE_EXPORT api::CuGetProcAddress cuGetProcAddress;
VRAMTRACE_EXPORT api::CuGetProcAddressV2 cuGetProcAddress_v2;

VRAMTRACE_EXPORT int cuMemAlloc_v2(uint64_t* address, size_t bytes) {
  return Intercept<MemAlloc>(__func__, api::kCuErrorNotInitialized, address, bytes);
}

VRAMTRACE_EXPORT int cuMemFree_v2(uint64_t address) {
  return Intercept<MemFree>(__func__, api::kCuErrorNotInitialized, address);
}

VRAMTRACE_EXPORT int cuGetProcAddress(const char* name, void** function, int version,
                                      uint64_t flags) {
  return Intercept<kGetProcAddress>(__func__, api::kCuErrorNotInitialized, name, function, version,
                                    flags);
}

VRAMTRACE_EXPORT int cuGetProcAddress_v2(const char* name, void** function, int version,
                                         uint64_t flags, void* status) {
  return Intercept<kGetProcAddressV2>(__func__, api::kCuErrorNotInitialized, name, function,
                                      version, flags, status);
}

}  // namespace vramtrace::shim

// The hooks that import memory which another process or API owns.
#include "hooks/gpu/driver_call.h"
#include "hooks/gpu/hooks.h"

namespace vramtrace::shim::gpu {
namespace {

// Records an import. The call reports neither a size nor a device, so the library is asked for
// them.
int Opened(Call call, const DriverCall& traced, const Address* address, Memory memory) {
  if (address == nullptr || *address == 0) return traced.status();
  Address base = *address;
  size_t bytes = 0;
  Query<GetAddressRange>(call, IsHip(call) ? "hipMemGetAddressRange" : "cuMemGetAddressRange_v2",
                         &base, &bytes, *address);
  Request request{.bytes = bytes, .memory = memory, .imported = true};
  if (!IsHip(call)) request.place.device = DeviceOfPointer(call, *address);
  return traced.Allocated(address, request);
}

}  // namespace

int OpenIpc(Call call, Address* address, IpcHandle handle, Word flags) {
  DriverCall traced(call);
  if (!traced.Run(address, handle, flags)) return traced.status();
  return Opened(call, traced, address, Memory::kCounted);
}

int ImportPoolPointer(Call call, Address* address, Word pool, Word shared) {
  DriverCall traced(call);
  if (!traced.Run(address, pool, shared)) return traced.status();
  return Opened(call, traced, address, Memory::kStreamOrdered);
}

int MapExternalBuffer(Call call, Address* address, Word memory, const ExternalBuffer* descriptor) {
  DriverCall traced(call);
  if (!traced.Run(address, memory, descriptor) || descriptor == nullptr) return traced.status();
  return traced.Allocated(address, {.bytes = descriptor->bytes, .imported = true});
}

}  // namespace vramtrace::shim::gpu

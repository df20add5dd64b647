// Memory that stands for another process's, or another API's.
#include <unistd.h>

#include "inspection.h"
#include "random/actions.h"

namespace {

#ifdef HIP
using ExternalSource = hipExternalMemoryHandleDesc;
using ExternalPart = hipExternalMemoryBufferDesc;
constexpr unsigned kLazyPeerAccess = kHipLazyPeerAccess;
#else
// The runtime's structs start with the same members, so the driver's serve for both.
using ExternalSource = CUDA_EXTERNAL_MEMORY_HANDLE_DESC;
using ExternalPart = CUDA_EXTERNAL_MEMORY_BUFFER_DESC;
constexpr unsigned kLazyPeerAccess = CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
#endif

constexpr int kFileDescriptor = 1;

// Sometimes the result is invalid on purpose.
Ticket ForeignTicket(int device) {
  Ticket ticket{};
  if (!OneIn(15)) INSPECT(simgpu_foreign_memory)(ticket.data(), device, Below(50'000) + 1);
  return ticket;
}

// No call of HIP's tells where imported memory lies, so there it is the current device.
int ExportersDevice() { return kIsHip ? t_device : AnyDevice(); }

Handle AsHandle(int descriptor) { return reinterpret_cast<Handle>(intptr_t{descriptor}); }

}  // namespace

// A handle may be open already, or be for another device.
void OpenIpcHandle(Holdings& holdings) {
  if (holdings.tickets.size() > 3) TakeAny(holdings.tickets);
  if (holdings.tickets.empty() || OneIn(3)) holdings.tickets.push_back(ForeignTicket(t_device));
  const Ticket ticket = OneIn(2) ? holdings.tickets.back() : AnyOf(holdings.tickets);
  void* address = nullptr;
  void** out = Into(&address);
  const int status = OneOf({RUNTIME(IpcOpenMemHandle, out, ticket, kLazyPeerAccess),
                            DRIVER(cuIpcOpenMemHandle, _v2, 11000, out, ticket, kLazyPeerAccess),
                            OLD_DRIVER(cuIpcOpenMemHandle, , 4010, out, ticket, kLazyPeerAccess)});
  Keep(holdings, status, address, Kind::kIpc);
}

void ImportPoolPointer(Holdings& holdings) {
  const int device = ExportersDevice();
  const int descriptor = INSPECT(simgpu_foreign_descriptor)(device, 0);
  Handle pool = nullptr;
  const int imported = EITHER(MemPoolImportFromShareableHandle, cuMemPoolImportFromShareableHandle,
                              11020, &pool, AsHandle(descriptor), kFileDescriptor, 0);
  close(descriptor);
  if (imported != 0) return;
  Ticket ticket = ForeignTicket(device);
  void* address = nullptr;
  const int status =
      EITHER(MemPoolImportPointer, cuMemPoolImportPointer, 11020, &address, pool, ticket.data());
  Keep(holdings, status, address, Kind::kPooled);
  EITHER(MemPoolDestroy, cuMemPoolDestroy, 11020, pool);
}

void ImportPhysical(Holdings& holdings) {
  const size_t bytes = (Below(2) + 1) * kGranule;
  const int descriptor = INSPECT(simgpu_foreign_descriptor)(ExportersDevice(), bytes);
  Handle handle = nullptr;
  Handle shared = AsHandle(descriptor);
  const int status =
      OneOf({DRIVER(cuMemImportFromShareableHandle, , 10020, &handle, shared, kFileDescriptor),
             HIP_ONLY(hipMemImportFromShareableHandle, &handle, shared, kFileDescriptor)});
  close(descriptor);
  if (status == 0) holdings.references.push_back({handle, bytes, ++holdings.last_serial});
}

// The buffer may be too large for the memory. It outlives it.
void MapExternalMemory(Holdings& holdings) {
  ExternalSource source{};  // NOLINT(bugprone-invalid-enum-default-initialization)
  source.type = Convert<decltype(source.type)>(kFileDescriptor);
  source.size = 100'000;
  source.handle.fd = INSPECT(simgpu_foreign_descriptor)(t_device, source.size);
  Handle memory = nullptr;
  if (EITHER(ImportExternalMemory, cuImportExternalMemory, 10000, &memory, &source) != 0) return;
  ExternalPart part{};
  part.offset = Below(4) * 4096;
  part.size = Below(source.size) + 1;
  void* address = nullptr;
  const int status = EITHER(ExternalMemoryGetMappedBuffer, cuExternalMemoryGetMappedBuffer, 10000,
                            &address, memory, &part);
  Keep(holdings, status, address, Kind::kLinear);
  EITHER(DestroyExternalMemory, cuDestroyExternalMemory, 10000, memory);
}

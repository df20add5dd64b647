// Linear, pitched, managed, pinned and registered memory, and the freeing of any block.
#include <mutex>

#include "random/actions.h"

namespace {

constexpr int kFirstCaptureError = 900;

Kind AnyKind() {
  return AnyOf({Kind::kLinear, Kind::kPinned, Kind::kRegistered, Kind::kPooled, Kind::kIpc});
}

}  // namespace

size_t AnySize() {
  if (OneIn(30)) return AnyOf<size_t>({0, size_t{1} << 31, size_t{1} << 40});
  // Few sizes, so that addresses are soon used again.
  return OneIn(8) ? Below(3 * kGranule) + 1 : Below(12'000) + 1;
}

void Keep(Holdings& holdings, int status, void* address, Kind kind) {
  if (status == 0 && address != nullptr) holdings.blocks.push_back({address, kind});
}

void AllocateLinear(Holdings& holdings) {
  void* address = nullptr;
  void** out = Into(&address);
  const size_t bytes = AnySize();
  const int status = OneOf({RUNTIME(Malloc, out, bytes), DRIVER(cuMemAlloc, _v2, 3020, out, bytes),
                            HIP_ONLY(hipExtMallocWithFlags, out, bytes, AnyOf({0, 1, 99}))});
  Keep(holdings, status, address, Kind::kLinear);
}

void AllocatePitched(Holdings& holdings) {
  API(PitchedPtr) block{};
  void** out = Into(&block.ptr);
  const API(Extent) extent{Below(2000), OneIn(30) ? size_t{1} << 21 : Below(40), Below(6)};
  const unsigned element = AnyOf({4, 8, 16, 16, 3});
  const int status = OneOf(
      {RUNTIME(MallocPitch, out, &block.pitch, extent.width, extent.height),
       RUNTIME(Malloc3D, &block, extent),
       DRIVER(cuMemAllocPitch, _v2, 3020, out, &block.pitch, extent.width, extent.height, element),
       HIP_ONLY(hipMemAllocPitch, out, &block.pitch, extent.width, extent.height, element)});
  Keep(holdings, status, block.ptr, Kind::kLinear);
}

void AllocateManaged(Holdings& holdings) {
  void* address = nullptr;
  void** out = Into(&address);
  const size_t bytes = AnySize();
  const unsigned flags = AnyOf({1, 1, 1, 2, 2, 7});
  const int status = EITHER(MallocManaged, cuMemAllocManaged, 6000, out, bytes, flags);
  Keep(holdings, status, address, Kind::kManaged);
}

void AllocatePinned(Holdings& holdings) {
  void* address = nullptr;
  void** out = Into(&address);
  const size_t bytes = AnySize();
  const unsigned flags = Below(4);
  const int status =
      OneOf({RUNTIME(MallocHost, out, bytes), RUNTIME(HostAlloc, out, bytes, flags),
             DRIVER(cuMemHostAlloc, , 2020, out, bytes, flags),
             DRIVER(cuMemAllocHost, _v2, 3020, out, bytes),
             HIP_ONLY(hipHostMalloc, out, bytes, flags), HIP_ONLY(hipMemAllocHost, out, bytes),
             HIP_ONLY(hipExtMallocWithFlags, out, sizeof(uint64_t), hipMallocSignalMemory)});
  Keep(holdings, status, address, Kind::kPinned);
}

// Ranges may overlap, which is refused.
void RegisterHostMemory(Holdings& holdings) {
  constexpr size_t kPage = 4096;
  constexpr size_t kPages = 64;
  // Never freed: what a thread registers may outlive it.
  thread_local auto* buffer = new std::array<char, (kPages + 3) * kPage>;
  void* address = buffer->data() + Below(kPages) * kPage;
  const size_t bytes = OneIn(20) ? 0 : Below(3 * kPage);
  const int status = OneOf({RUNTIME(HostRegister, address, bytes, 0),
                            DRIVER(cuMemHostRegister, _v2, 6050, address, bytes, 0),
                            OLD_DRIVER(cuMemHostRegister, , 4000, address, bytes, 0)});
  Keep(holdings, status, address, Kind::kRegistered);
}

int FreeAs(Holdings& holdings, void* address, Kind kind) {
  switch (kind) {
    case Kind::kPinned:
      return OneOf({RUNTIME(FreeHost, address), DRIVER(cuMemFreeHost, , 2000, address),
                    HIP_ONLY(hipHostFree, address)});
    case Kind::kRegistered:
      return EITHER(HostUnregister, cuMemHostUnregister, 4000, address);
    case Kind::kIpc:
      return EITHER(IpcCloseMemHandle, cuIpcCloseMemHandle, 4010, address);
    case Kind::kPooled:
    case Kind::kOfGraph:
      if (!OneIn(4)) return FreeOn(AnyStream(holdings), address);
      [[fallthrough]];
    default:
      return OneOf({RUNTIME(Free, address), DRIVER(cuMemFree, _v2, 3020, address)});
  }
}

bool IsAllocated(void* address) {
  void* start = nullptr;
  size_t bytes = 0;
  return OneOf({DRIVER(cuMemGetAddressRange, _v2, 3020, &start, &bytes, address),
                HIP_ONLY(hipMemGetAddressRange, &start, &bytes, address)}) == 0;
}

void FreeBlock(Holdings& holdings) {
  if (holdings.blocks.empty()) return;
  const Block block = TakeAny(holdings.blocks);
  const int status = FreeAs(holdings, block.address, block.kind);
  if (status >= kFirstCaptureError) holdings.blocks.push_back(block);
}

// Null, an address that was never allocated, one inside a block, or a block by any function.
void FreeWrongly(Holdings& holdings) {
  if (holdings.blocks.empty() || OneIn(4)) {
    FreeAs(holdings, AnyOf<void*>({nullptr, &holdings}), AnyKind());
    return;
  }
  const Block block = TakeAny(holdings.blocks);
  void* address = static_cast<char*>(block.address) + (OneIn(4) ? 1 : 0);
  if (FreeAs(holdings, address, AnyKind()) != 0) holdings.blocks.push_back(block);
}

// So that one thread frees what another has allocated.
void TradeBlock(Holdings& holdings) {
  static std::mutex mutex;
  static Block on_offer{nullptr, Kind::kLinear};
  if (holdings.taking_turns || holdings.blocks.empty()) return;
  Block& block = AnyOf(holdings.blocks);
  const std::lock_guard lock(mutex);
  if (block.kind == Kind::kLinear || block.kind == Kind::kPooled) std::swap(block, on_offer);
}

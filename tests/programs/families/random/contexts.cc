// Devices, contexts and resets.
#include <algorithm>

#include "random/actions.h"

namespace {

// Allocates a few things in the current context, and keeps those that will outlive it.
void FillContext(Holdings& holdings) {
  Holdings inside{holdings.taking_turns};
  for (size_t count = Below(6) + 1; count > 0; --count) {
    AnyOf<Action>({AllocateLinear, AllocatePitched, AllocateManaged, AllocatePinned, CreateArray,
                   AllocateAsync, OpenIpcHandle, MapExternalMemory, FreeBlock})(inside);
  }
  if (OneIn(3)) CreatePhysical(holdings);
  for (const Block& block : inside.blocks) {
    if (kIsHip || block.kind == Kind::kPooled) holdings.blocks.push_back(block);
  }
  if (kIsHip) std::ranges::copy(inside.arrays, std::back_inserter(holdings.arrays));
}

// What HIP's reset does to virtual memory is not documented.
void FreeVirtualMemory(Holdings& holdings) {
  while (!holdings.references.empty()) ReleasePhysical(holdings);
  const auto is_mapped = [](const Reservation& range) { return !range.mappings.empty(); };
  while (std::ranges::any_of(holdings.reservations, is_mapped)) UnmapPhysical(holdings);
}

}  // namespace

void UseCreatedContext(Holdings& holdings) {
  Handle context = nullptr;
  if (!kIsHip) t_device = AnyDevice();
  const int status = OneOf({OLD_DRIVER(cuCtxCreate, , 2000, &context, 0, t_device),
                            OLD_DRIVER(cuCtxCreate, _v2, 3020, &context, 0, t_device),
                            OLD_DRIVER(cuCtxCreate, _v3, 11040, &context, nullptr, 0, 0, t_device),
                            DRIVER(cuCtxCreate, _v4, 12050, &context, nullptr, 0, t_device),
                            HIP_ONLY(hipCtxCreate, &context, 0, t_device)});
  if (status != 0) return;
  FillContext(holdings);
  // Under a created context, the runtime's reset frees nothing.
  if (holdings.taking_turns && OneIn(4)) OneOf({CUDA_ONLY(cudaDeviceReset)});
  const bool popped = OneIn(3) && OneOf({DRIVER(cuCtxPopCurrent, _v2, 4000, &context)}) == 0;
  OneOf({DRIVER(cuCtxDestroy, _v2, 4000, context), OLD_DRIVER(cuCtxDestroy, , 2000, context),
         OnlyIf(!popped, DRIVER(cuCtxDetach, , 2000, context)), HIP_ONLY(hipCtxDestroy, context)});
}

// In CUDA only the last release frees, and one more fails. In HIP none does anything.
void UseLastDevice(Holdings& holdings) {
  if (!holdings.taking_turns) return;
  t_device = kDevices - 1;
  Handle context = nullptr;
  const size_t references = Below(2) + 1;
  for (size_t i = 0; i < references; ++i) {
    OneOf({DRIVER(cuDevicePrimaryCtxRetain, , 7000, &context, t_device),
           HIP_ONLY(hipDevicePrimaryCtxRetain, &context, t_device)});
  }
  OneOf({DRIVER(cuCtxPushCurrent, _v2, 4000, context), HIP_ONLY(hipSetDevice, t_device)});
  FillContext(holdings);
  OneOf(
      {DRIVER(cuCtxPopCurrent, _v2, 4000, &context), HIP_ONLY(hipDevicePrimaryCtxReset, t_device)});
  for (size_t releases = references + Below(2); releases > 0; --releases) {
    OneOf({DRIVER(cuDevicePrimaryCtxRelease, _v2, 11000, t_device),
           OLD_DRIVER(cuDevicePrimaryCtxRelease, , 7000, t_device),
           HIP_ONLY(hipDevicePrimaryCtxRelease, t_device)});
  }
}

void ResetDevice(Holdings& holdings) {
  if (!holdings.taking_turns) return;
  if (kIsHip) FreeVirtualMemory(holdings);
  [[maybe_unused]] const int device = AnyDevice();
  OneOf({RUNTIME(DeviceReset), CUDA_12(cudaThreadExit),
         DRIVER(cuDevicePrimaryCtxReset, _v2, 11000, device),
         OLD_DRIVER(cuDevicePrimaryCtxReset, , 7000, device)});
  holdings.streams.clear();
  if (kIsHip) holdings.pools.clear();
  // A stale pointer is tried at once. Later it might be a new block's, as the kernel sees fit.
  RUNTIME(SetDevice, t_device)();
  std::erase_if(holdings.blocks, [&](const Block& block) {
    if (IsAllocated(block.address)) return false;
    if (OneIn(2)) FreeAs(holdings, block.address, block.kind);
    return true;
  });
}

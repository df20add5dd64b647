// driver_facts sizes|errors: prints what the simulated GPU has to guess, a fact to a line.
#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "context.h"

namespace {

void Say(const std::string& name, size_t value) { std::printf("%s: %zu\n", name.c_str(), value); }

size_t UsedBytes() {
  size_t free = 0;
  size_t total = 0;
  Must(cuMemGetInfo(&free, &total));
  return total - free;
}

CUmemAllocationProp OnFirstDevice() {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  return properties;
}

void SayRounding(size_t bytes) {
  const std::string blocks = " blocks of " + std::to_string(bytes) + " bytes";
  const size_t before = UsedBytes();
  std::vector<CUdeviceptr> addresses(16);
  for (CUdeviceptr& address : addresses) Must(cuMemAlloc(&address, bytes));
  Say("taken by 16" + blocks, UsedBytes() - before);
  std::ranges::sort(addresses);
  size_t nearest = SIZE_MAX;
  for (size_t i = 1; i < addresses.size(); ++i)
    nearest = std::min<size_t>(nearest, addresses[i] - addresses[i - 1]);
  Say("least distance of two" + blocks, nearest);
  for (const CUdeviceptr address : addresses) Must(cuMemFree(address));
}

void SaySizes() {
  Say("used with a context alone", UsedBytes());
  for (const size_t bytes : {size_t{1}, size_t{513}, kMiB / 2 + 1, kMiB + 1, 2 * kMiB + 1})
    SayRounding(bytes);

  CUdeviceptr block = 0;
  size_t figure = 0;
  Must(cuMemAllocPitch(&block, &figure, 1, 1, 4));
  Say("pitch of a row of 1 byte", figure);
  const CUmemAllocationProp properties = OnFirstDevice();
  if (cuMemGetAllocationGranularity(&figure, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM) == 0)
    Say("granularity of physical memory", figure);

  size_t before = UsedBytes();
  CUarray array = nullptr;
  const CUDA_ARRAY_DESCRIPTOR shape{1025, 1025, CU_AD_FORMAT_FLOAT, 1};
  if (cuArrayCreate(&array, &shape) == 0)
    Say("taken by an array of 1025 by 1025 floats", UsedBytes() - before);
  before = UsedBytes();
  if (cuMemAllocAsync(&block, 1, nullptr) == 0)
    Say("taken by a pool's first byte", UsedBytes() - before);
}

void SayErrorsOfBlocks() {
  CUdeviceptr block = 0;
  void* host = nullptr;
  Say("cuMemAlloc of nothing", cuMemAlloc(&block, 0));
  Say("cuMemAlloc of too much", cuMemAlloc(&block, kMoreThanAnyGpuHas));
  Say("cuMemAllocAsync of nothing", cuMemAllocAsync(&block, 0, nullptr));
  Say("cuMemAllocAsync of too much", cuMemAllocAsync(&block, kMoreThanAnyGpuHas, nullptr));
  Say("cuMemAllocManaged of nothing", cuMemAllocManaged(&block, 0, CU_MEM_ATTACH_GLOBAL));
  Say("cuMemAllocHost of nothing", cuMemAllocHost(&host, 0));
  Say("cuMemFree of null", cuMemFree(0));
  Must(cuMemAlloc(&block, kMiB));
  Say("cuMemFree inside a block", cuMemFree(block + 512));
  Say("cuMemFreeHost of a device's block", cuMemFreeHost(reinterpret_cast<void*>(block)));
  Say("cuMemFree after those", cuMemFree(block));
  Say("cuMemFree again", cuMemFree(block));
  Must(cuMemAlloc(&block, kMiB));
  Say("cuMemFreeAsync of a plain block", cuMemFreeAsync(block, nullptr));
  Must(cuMemAllocHost(&host, kMiB));
  Say("cuMemHostRegister of pinned memory", cuMemHostRegister(host, kMiB, 0));
  Say("cuMemFree of pinned memory", cuMemFree(reinterpret_cast<CUdeviceptr>(host)));
}

void SayErrorsOfVirtualMemory() {
  CUmemAllocationProp properties = OnFirstDevice();
  CUmemGenericAllocationHandle handle = 0;
  Say("cuMemCreate of 1 byte", cuMemCreate(&handle, 1, &properties, 0));
  Say("cuMemCreate of too much", cuMemCreate(&handle, kMoreThanAnyGpuHas, &properties, 0));
  CUdeviceptr range = 0;
  if (cuMemCreate(&handle, 4 * kMiB, &properties, 0) == 0) {
    Must(cuMemAddressReserve(&range, 4 * kMiB, 0, 0, 0));
    Say("cuMemUnmap of what is not mapped", cuMemUnmap(range, 4 * kMiB));
    Must(cuMemMap(range, 4 * kMiB, 0, handle, 0));
    Say("cuMemMap over a mapping", cuMemMap(range, 4 * kMiB, 0, handle, 0));
    Say("cuMemRelease while mapped", cuMemRelease(handle));
    Say("cuMemUnmap of half a mapping", cuMemUnmap(range, 2 * kMiB));
  }
  properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_FABRIC;
  Say("cuMemCreate with a fabric handle", cuMemCreate(&handle, 2 * kMiB, &properties, 0));
}

}  // namespace

int main(int /*argc*/, char** argv) {
  // A bad call may crash the driver.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  UseFirstDevice();
  if (argv[1] == std::string_view("sizes")) {
    SaySizes();
  } else {
    SayErrorsOfBlocks();
    SayErrorsOfVirtualMemory();
  }
  return 0;
}

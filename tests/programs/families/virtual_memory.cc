// Physical memory counts once, from its creation until it is both released and unmapped.
#include <initializer_list>

#include "keeps.h"
#include "vendor.h"

#ifdef HIP
#define MEM(name) hipMem##name
using Physical = hipMemGenericAllocationHandle_t;
using Address = void*;
constexpr auto kRecommended = hipMemAllocationGranularityRecommended;
constexpr hipMemAccessDesc kAccess{{hipMemLocationTypeDevice, 0}, hipMemAccessFlagsProtReadWrite};
#else
#define MEM(name) cuMem##name
using Physical = CUmemGenericAllocationHandle;
using Address = CUdeviceptr;
constexpr auto kRecommended = CU_MEM_ALLOC_GRANULARITY_RECOMMENDED;
constexpr CUmemAccessDesc kAccess{{CU_MEM_LOCATION_TYPE_DEVICE, 0},
                                  CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
#endif

int main() {
  Must(API(Free)(nullptr));
#ifdef HIP
  HipAllocationProperties given{};
  given.type = hipMemAllocationTypePinned;
  const auto* properties = reinterpret_cast<hipMemAllocationProp*>(&given);
#else
  CUmemAllocationProp given{};
  given.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  const auto* properties = &given;
#endif
  given.location = kAccess.location;
  size_t unit = 0;
  Must(MEM(GetAllocationGranularity)(&unit, properties, kRecommended));
  Address start{};
  Must(MEM(AddressReserve)(&start, 3 * unit, 0, {}, 0));
  const auto slot = [&](size_t index) { return reinterpret_cast<char*>(start) + index * unit; };
  const auto at = [&](size_t index) { return reinterpret_cast<Address>(slot(index)); };

  // As ggml does it: released as soon as it is mapped.
  Physical memory{};
  Must(MEM(Create)(&memory, Keeps(DEVICE(0), unit), properties, 0));
  Must(MEM(Map)(at(0), unit, 0, memory, 0));
  Must(MEM(Release)(memory));

  // Mapped twice, it is the same memory.
  Must(MEM(Create)(&memory, Expect(DEVICE(0), unit), properties, 0));
  for (const size_t index : {1, 2}) {
    Must(MEM(Map)(at(index), unit, 0, memory, 0));
    Must(MEM(SetAccess)(at(index), unit, &kAccess, 1));
  }
  int value = 42;
  Must(API(Memcpy)(slot(1), &value, sizeof(value), API(MemcpyHostToDevice)));
  value = 0;
  Must(API(Memcpy)(&value, slot(2), sizeof(value), API(MemcpyDeviceToHost)));
  Must(value == 42 ? 0 : 1);

#ifdef HIP
  for (const size_t index : {1, 2}) Must(hipMemUnmap(at(index), unit));
#else
  // As NCCL does it: retain, release, unmap, release.
  Must(cuMemRetainAllocationHandle(&memory, slot(1) + 100));
  Must(cuMemRelease(memory));
  Must(cuMemUnmap(at(1), 2 * unit));
#endif
  Must(MEM(Release)(memory));
  return 0;
}

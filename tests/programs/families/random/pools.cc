// Streams, pools and stream-ordered allocation.
#include "random/actions.h"

namespace {

// As CUDA 13 numbers them.
enum LocationType { kNowhere, kOnDevice, kOnHost, kOnHostNode };
enum AllocationType { kPinnedType = 1, kManagedType };

API(MemPoolProps) AnyPoolProperties() {
  API(MemPoolProps) properties{};
  const bool managed = kIsCuda13 && OneIn(3);
  const int where = OneIn(2) ? kOnDevice : AnyOf({kOnHost, kOnHostNode, kNowhere});
  properties.allocType = Convert<API(MemAllocationType)>(managed ? kManagedType : kPinnedType);
  properties.location = {Convert<API(MemLocationType)>(where),
                         where == kOnDevice ? AnyDevice() : 0};
  return properties;
}

void AddPool(Holdings& holdings) {
  auto properties = AnyPoolProperties();
  Handle pool = nullptr;
  int status = 0;
  if (OneIn(3)) {
    const int device = AnyDevice();
    [[maybe_unused]] auto* where = &properties.location;
    status =
        OneOf({RUNTIME(DeviceGetDefaultMemPool, &pool, device),
               DRIVER(cuDeviceGetDefaultMemPool, , 11020, &pool, device),
               CUDA_13(cudaMemGetDefaultMemPool, &pool, where, properties.allocType),
               DRIVER_13(cuMemGetDefaultMemPool, , 13000, &pool, where, properties.allocType)});
  } else if (kIsCuda13 && holdings.taking_turns && OneIn(4)) {
    status = OneOf(
        {CUDA_13(cudaMemGetMemPool, &pool, &properties.location, properties.allocType),
         DRIVER_13(cuMemGetMemPool, , 13000, &pool, &properties.location, properties.allocType)});
  } else {
    status = EITHER(MemPoolCreate, cuMemPoolCreate, 11020, &pool, &properties);
  }
  if (status == 0) holdings.pools.push_back(pool);
}

// This fails unless the pool is for that place.
void MakeCurrent(Handle pool) {
  [[maybe_unused]] auto place = AnyPoolProperties();
  const int device = AnyDevice();
  OneOf({RUNTIME(DeviceSetMemPool, device, pool), DRIVER(cuDeviceSetMemPool, , 11020, device, pool),
         CUDA_13(cudaMemSetMemPool, &place.location, place.allocType, pool),
         DRIVER_13(cuMemSetMemPool, , 13000, &place.location, place.allocType, pool)});
}

}  // namespace

// It may belong to another device than the current one.
Handle AnyStream(Holdings& holdings) {
  if (!holdings.streams.empty() && !OneIn(3)) return AnyOf(holdings.streams);
  return OneIn(3) ? API(StreamPerThread) : nullptr;
}

void ChangeStreams(Holdings& holdings) {
  Handle stream = nullptr;
  if (holdings.streams.size() > Below(8)) {
    stream = TakeAny(holdings.streams);
    OneOf({RUNTIME(StreamDestroy, stream), DRIVER(cuStreamDestroy, _v2, 4000, stream)});
  } else if (EITHER(StreamCreateWithFlags, cuStreamCreate, 2000, &stream, Below(2)) == 0) {
    holdings.streams.push_back(stream);
  }
  stream = AnyStream(holdings);
  OneOf(
      {RUNTIME_TWIN(StreamSynchronize, stream), DRIVER_PTSZ(cuStreamSynchronize, , 2000, stream)});
}

void ChangePools(Holdings& holdings) {
  if (holdings.pools.size() <= Below(10)) return AddPool(holdings);
  Handle pool = TakeAny(holdings.pools);
  if (OneIn(2)) {
    EITHER(MemPoolDestroy, cuMemPoolDestroy, 11020, pool);
    return;
  }
  MakeCurrent(pool);
  EITHER(MemPoolTrimTo, cuMemPoolTrimTo, 11020, pool, Below(2 * kGranule));
  holdings.pools.push_back(pool);
}

int AllocateOn(Handle stream, Handle pool, void** address) {
#ifdef HIP
  // These hide the header's overloads. NOLINTBEGIN(readability-identifier-naming)
  hipError_t (&hipMallocAsync)(void**, size_t, hipStream_t) = ::hipMallocAsync;
  hipError_t (&hipMallocFromPoolAsync)(void**, size_t, hipMemPool_t, hipStream_t) =
      ::hipMallocFromPoolAsync;
  // NOLINTEND(readability-identifier-naming)
#endif
  const size_t bytes = AnySize();
  if (pool == nullptr) {
    return OneOf({RUNTIME_PTSZ(MallocAsync, address, bytes, On(stream)),
                  DRIVER_PTSZ(cuMemAllocAsync, , 11020, address, bytes, On(stream))});
  }
  return OneOf({RUNTIME_PTSZ(MallocFromPoolAsync, address, bytes, pool, On(stream)),
                DRIVER_PTSZ(cuMemAllocFromPoolAsync, , 11020, address, bytes, pool, On(stream))});
}

int FreeOn(Handle stream, void* address) {
  return OneOf({RUNTIME_PTSZ(FreeAsync, address, On(stream)),
                DRIVER_PTSZ(cuMemFreeAsync, , 11020, address, On(stream))});
}

void AllocateAsync(Holdings& holdings) {
  void* address = nullptr;
  Handle pool = holdings.pools.empty() || OneIn(3) ? nullptr : AnyOf(holdings.pools);
  Handle stream = AnyStream(holdings);
  const int status = AllocateOn(stream, pool, Into(&address));
  Keep(holdings, status, address, Kind::kPooled);
}

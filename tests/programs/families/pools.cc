// Stream-ordered blocks count from their call to their free, whatever their pool keeps in reserve.
#include "keeps.h"
#include "vendor.h"

int main() {
  API(Stream_t) stream = nullptr;
  Must(API(StreamCreate)(&stream));
  void* block = nullptr;
  for (int round = 0; round < 3; ++round) {
    Must(API(MallocAsync)(&block, Expect(DEVICE(0), 4 * kMiB), stream));
    Must(API(FreeAsync)(block, stream));
  }
  Must(API(MallocAsync)(&block, Expect(DEVICE(0), 1000), API(StreamPerThread)));
  Must(API(StreamSynchronize)(API(StreamPerThread)));
  Must(API(Free)(block));

  API(MemPoolProps) properties{};
  properties.allocType = API(MemAllocationTypePinned);
  properties.location = {API(MemLocationTypeDevice), 0};
  API(MemPool_t) pool = nullptr;
  Must(API(MemPoolCreate)(&pool, &properties));
  Must(API(MallocFromPoolAsync)(&block, Keeps(DEVICE(0), 6 * kMiB), pool, stream));
  Must(API(StreamSynchronize)(stream));
  // The block outlives its pool.
  Must(API(MemPoolDestroy)(pool));
  return 0;
}

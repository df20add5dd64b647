// Takes GPU memory itself and through each library that it is given, and holds it until its input
// ends. With -DLIBRARY, this is such a library. With -DHIP, the same for HIP.
#ifdef HIP
#include <hip/hip_runtime_api.h>
#define API(name) hip##name
#else
#include <cuda_runtime_api.h>
#define API(name) cuda##name
#endif

#include <dlfcn.h>

#include "../expect.h"

#ifdef LIBRARY

namespace tsl {

struct BFCAllocator {
  [[gnu::noinline]] static void* Extend(size_t bytes) {
    void* block = nullptr;
    Must(API(Malloc)(&block, bytes));
    return block;
  }
};

}  // namespace tsl

extern "C" bool Take(size_t bytes) {
  void* block = nullptr;
  if (std::getenv("SINGLE_BUFFERS") != nullptr) return API(Malloc)(&block, bytes) == 0;
  return tsl::BFCAllocator::Extend(bytes) != nullptr;
}

#else

// holders [LIBRARY MEBIBYTES]...
int main(int argc, char** argv) {
  void* own = nullptr;
  Must(API(Malloc)(&own, 4 << 20));
  for (int i = 1; i + 1 < argc; i += 2) {
    auto* take = reinterpret_cast<bool (*)(size_t)>(dlsym(dlopen(argv[i], RTLD_NOW), "Take"));
    Must(take == nullptr || !take(std::strtoull(argv[i + 1], nullptr, 10) << 20));
  }
  std::puts("holding");
  std::fflush(stdout);
  while (std::getchar() != EOF) {
  }
  return 0;
}

#endif

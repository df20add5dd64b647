// plugin_host keep|close LIBRARY...: runs each library in a scope of its own. It links no CUDA, and
// says what it can find of it.
#include <dlfcn.h>

#include <string_view>

#include "../expect.h"

extern "C" [[gnu::weak]] int cudaMalloc(void** address, size_t bytes);

int main(int argc, char** argv) {
  for (const char* name : {"cudaMalloc", "cuMemAlloc_v2", "hipMalloc", "_ZN3c109alloc_cpuEm"}) {
    for (void* handle : {static_cast<void*>(RTLD_DEFAULT), RTLD_NEXT, dlopen(nullptr, RTLD_NOW)}) {
      const bool found = dlsym(handle, name) != nullptr;
      std::printf("%s: found %d, error %d\n", name, found, dlerror() != nullptr);
    }
  }
  void* block = nullptr;
  constexpr int kNoDriver = 35;
  if (cudaMalloc != nullptr) Must(cudaMalloc(&block, 1) - kNoDriver);

  // The driver stays, so that the next library can take the place of the last.
  dlopen("libcuda.so.1", RTLD_NOW);
  for (int i = 2; i < argc; ++i) {
    void* library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
    reinterpret_cast<void (*)()>(dlsym(library, "Run"))();
    if (argv[1] == std::string_view("close")) dlclose(library);
  }
  return 0;
}

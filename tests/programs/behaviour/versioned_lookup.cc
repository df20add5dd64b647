// Finds cudaMalloc with dlvsym: while it is absent, by its library's handle, and globally.
#include <dlfcn.h>

#include <initializer_list>

#include "../expect.h"

namespace {

constexpr const char* kRuntime = "libcudart.so.12";

auto* Find(void* handle, const char* version = kRuntime) {
  void* found = dlvsym(handle, "cudaMalloc", version);
  std::printf("found %d, error %d\n", found != nullptr, dlerror() != nullptr);
  return reinterpret_cast<int (*)(void**, size_t)>(found);
}

}  // namespace

int main() {
  Find(RTLD_DEFAULT);
  Find(RTLD_NEXT);
  void* runtime = dlopen(kRuntime, RTLD_NOW | RTLD_GLOBAL);
  Find(runtime, "another version");
  for (void* handle : {runtime, static_cast<void*>(RTLD_DEFAULT)}) {
    void* block = nullptr;
    Must(Find(handle)(&block, Expect("cuda:0", 3)));
    // The runtime turns this one down by itself, so only its own hook can see it.
    Find(handle)(nullptr, 1);
  }
  return 0;
}

// Reaches cuMemAlloc and cuMemFree by the route that its argument names.
#include <cuda.h>
#include <dlfcn.h>

#include <string_view>

#include "../expect.h"

namespace {

void* Find(std::string_view route, const char* name, const char* symbol) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* function = nullptr;
  if (route == "dlsym") return dlsym(driver, symbol);
  if (route == "dlsym-default") return dlsym(RTLD_DEFAULT, symbol);
  if (route == "dlsym-next") return dlsym(RTLD_NEXT, symbol);
  if (route == "dlsym-self") return dlsym(dlopen(nullptr, RTLD_NOW), symbol);
  if (route == "resolver") Must(cuGetProcAddress(name, &function, 12000, 0, nullptr));
  if (route == "resolver-v1") {
    using Resolver = int(const char*, void**, int, cuuint64_t);
    Must(reinterpret_cast<Resolver*>(dlsym(driver, "cuGetProcAddress"))(name, &function, 11030, 0));
  }
  if (route == "resolver-newest") {
    int version = 0;
    Must(cuDriverGetVersion(&version));
    Must(cuGetProcAddress(name, &function, version, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM,
                          nullptr));
  }
  return function;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  auto* allocate = &cuMemAlloc;
  auto* release = &cuMemFree;
  if (argv[1] != std::string_view("linked")) {
    allocate = reinterpret_cast<decltype(allocate)>(Find(argv[1], "cuMemAlloc", "cuMemAlloc_v2"));
    release = reinterpret_cast<decltype(release)>(Find(argv[1], "cuMemFree", "cuMemFree_v2"));
  }
  CUcontext context = nullptr;
  Must(cuInit(0));
  Must(cuDevicePrimaryCtxRetain(&context, 0));
  Must(cuCtxSetCurrent(context));

  CUdeviceptr freed = 0;
  CUdeviceptr kept = 0;
  Must(allocate(&freed, Expect("cuda:0", 3 << 20)));
  Must(allocate(&kept, Expect("cuda:0", 777)));
  std::printf("too large: %d\n", allocate(&kept, kMoreThanAnyGpuHas));
  Must(release(freed));
  return 0;
}

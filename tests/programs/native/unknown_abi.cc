// A driver of the future, whose cuMemAlloc has a new signature. With -DDRIVER, this is that driver.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <string_view>

extern "C" int cuGetProcAddress_v2(const char* name, void** function, int version, uint64_t flags,
                                   void* status);

#ifdef DRIVER

namespace {

int Allocate(uint64_t* address, size_t /*bytes*/) {
  *address = 0x1000;
  return 0;
}

int Free(uint64_t /*address*/) { return 0; }
int Later(double a, int b, int c, int d, int e, int f, int g, int h) {
  return static_cast<int>(a) + b + c + d + e + f + g + h;
}

}  // namespace

int cuGetProcAddress_v2(const char* name, void** function, int version, uint64_t /*flags*/,
                        void* /*status*/) {
  *function = reinterpret_cast<void*>(Later);
  if (name == std::string_view("cuMemFree")) *function = reinterpret_cast<void*>(Free);
  if (name == std::string_view("cuMemAlloc") && version < 15000) {
    *function = reinterpret_cast<void*>(Allocate);
  }
  return 0;
}

extern "C" int cuMemAlloc_v3() { return 3; }

#else

namespace {

void* Show(const char* name, void* function) {
  Dl_info owner{};
  dladdr(function, &owner);
  const bool wrapped = std::string_view(owner.dli_fname).ends_with("libvramtrace.so");
  std::printf("%s: %s\n", name, wrapped ? "wrapped" : "untouched");
  return function;
}

template <typename Function>
Function* Find(const char* name, int version) {
  void* function = nullptr;
  cuGetProcAddress_v2(name, &function, version, 0, nullptr);
  std::printf("%d ", version);
  return reinterpret_cast<Function*>(Show(name, function));
}

}  // namespace

int main() {
  using Later = int(double, int, int, int, int, int, int, int);
  uint64_t address = 0;
  Find<int(uint64_t*, size_t)>("cuMemAlloc", 14000)(&address, 100);
  std::printf("%d\n", Find<Later>("cuMemAlloc", 15000)(1, 2, 3, 4, 5, 6, 7, 8));
  std::printf("%d\n", Find<Later>("cuMemAllocSomehow", 13000)(1, 2, 3, 4, 5, 6, 7, 8));
  Show("cuMemAlloc_v3", dlsym(RTLD_DEFAULT, "cuMemAlloc_v3"));
  std::printf("%d\n", Find<int(uint64_t)>("cuMemFree", 15000)(0x2000));
  return 0;
}

#endif

// With LIBRARY, a stand-in for libroctx64 that prints what reaches it. Without, its client.
#include <cinttypes>
#include <cstdio>

extern "C" {
void roctxMarkA(const char* message);
int roctxRangePushA(const char* message);
int roctxRangePop();
uint64_t roctxRangeStartA(const char* message);
void roctxRangeStop(uint64_t id);
}

#ifdef LIBRARY

namespace {
int g_depth = 0;
uint64_t g_ranges = 0;
}  // namespace

void roctxMarkA(const char* message) { std::printf("mark %s\n", message); }
int roctxRangePushA(const char* /*message*/) { return g_depth++; }
int roctxRangePop() { return --g_depth; }
uint64_t roctxRangeStartA(const char* /*message*/) { return g_ranges++; }
void roctxRangeStop(uint64_t id) { std::printf("stop %" PRIu64 "\n", id); }

#else

#include <dlfcn.h>
#include <hip/hip_runtime_api.h>

#include "../expect.h"

int main() {
  void* block = nullptr;
  std::printf("depth %d\n", roctxRangePushA("linked"));
  Must(hipMalloc(&block, 1 << 20));
  const uint64_t id = roctxRangeStartA("started");
  std::printf("depth %d\n", roctxRangePop());
  Must(hipMalloc(&block, 2 << 20));
  roctxRangeStop(id);
  roctxMarkA("marked");

  void* library = dlopen("libroctx_library.so", RTLD_NOW);
  reinterpret_cast<decltype(&roctxRangePushA)>(dlsym(library, "roctxRangePushA"))("looked up");
  Must(hipFree(block));
  reinterpret_cast<decltype(&roctxRangePop)>(dlsym(library, "roctxRangePop"))();
  return 0;
}

#endif

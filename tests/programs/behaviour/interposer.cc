// Another tool's preload. It says what it sees, and lets the program act in the middle of a call.
#include <dlfcn.h>

#include <cstdio>
#include <utility>

extern "C" {

thread_local void (*inside_next_call)() = nullptr;

int cudaMalloc(void** address, size_t bytes) {
  static auto* next = reinterpret_cast<decltype(&cudaMalloc)>(dlsym(RTLD_NEXT, "cudaMalloc"));
  if (auto* act = std::exchange(inside_next_call, nullptr)) act();
  const int status = next(address, bytes);
  std::printf("the other tool saw %zu bytes\n", bytes);
  return status;
}
}

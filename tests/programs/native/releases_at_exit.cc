// Lets go of the primary context, either in main or, as CUDA's runtime does, while the process
// exits.
#include <cuda.h>

#include <string_view>

#include "../expect.h"

int main(int /*argc*/, char** argv) {
  CUcontext context = nullptr;
  CUdeviceptr never_freed = 0;
  Must(cuInit(0));
  Must(cuDevicePrimaryCtxRetain(&context, 0));
  Must(cuCtxSetCurrent(context));
  Must(cuMemAlloc(&never_freed, 1000));
  const auto release = [] { cuDevicePrimaryCtxRelease(0); };
  if (argv[1] == std::string_view("exit")) {
    std::atexit(release);
  } else {
    release();
  }
  return 0;
}

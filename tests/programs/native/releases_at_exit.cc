// Lets go of the primary context, either in main or, as CUDA's runtime does, while the process
// exits. With "again", main then goes on in a new context.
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
  if (argv[1] == std::string_view("again")) {
    Must(cuDevicePrimaryCtxRetain(&context, 0));
    Must(cuCtxSetCurrent(context));
    Must(cuMemAlloc(&never_freed, 500));
  }
  return 0;
}

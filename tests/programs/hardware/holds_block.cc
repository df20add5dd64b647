// Holds 256 MiB for a second, so that the device is sampled, and then until its input ends.
#include <chrono>
#include <thread>

#include "context.h"

int main() {
  UseFirstDevice();
  CUdeviceptr block = 0;
  Must(cuMemAlloc(&block, 256 * kMiB));
  std::this_thread::sleep_for(std::chrono::seconds(1));
  std::puts("holding");
  std::fflush(stdout);
  while (std::getchar() != EOF) {
  }
  return 0;
}

// Closes every descriptor, opens files of its own under the same numbers, and then unwinds new
// stacks on a new thread and fills rings. Exits 0 only if its files and descriptors are as it left
// them.
#include <cuda_runtime_api.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <string>
#include <thread>

#include "../expect.h"

namespace {

constexpr int kFirst = 3;
constexpr int kFiles = 16;

void Churn(int depth) {
  for (int i = 0; i < 100; ++i) {
    void* block = nullptr;
    Must(cudaMalloc(&block, 512));
    Must(cudaFree(block));
  }
  if (depth > 0) std::thread(Churn, depth - 1).join();
}

}  // namespace

int main() {
  Churn(0);
  closefrom(kFirst);
  for (int file = kFirst; file < kFirst + kFiles; ++file) {
    Must(open(("own" + std::to_string(file)).c_str(), O_RDWR | O_CREAT | O_TRUNC, 0600) - file);
    Must(static_cast<int>(pwrite(file, "mine", 4, 0)) - 4);
  }
  Churn(9);
  for (int file = kFirst; file < kFirst + kFiles; ++file) {
    struct stat status{};
    Must(fstat(file, &status));
    Must(static_cast<int>(status.st_size) - 4);
    Must(static_cast<int>(lseek(file, 0, SEEK_CUR)));
  }
  Must(dup(0) - (kFirst + kFiles));
  return 0;
}

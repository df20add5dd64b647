// doomed FILE: three threads allocate and free until they are told to stop. FILE is shared with the
// test, which finds there how many calls of each thread had returned when the process died.
#include <cuda_runtime_api.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <thread>

#include "../expect.h"
#include "descend.h"

namespace {

constexpr size_t kThreads = 3;

enum class Order : uint64_t { kGoOn, kFinish, kAbort, kFault };

struct Board {
  std::atomic<Order> order;
  std::atomic<int64_t> pid;
  std::array<std::atomic<uint64_t>, kThreads> returned;  // Allocations and frees, which alternate.
};

template <typename Allocate>
void Churn(const Board& board, std::atomic<uint64_t>& returned, Allocate allocate) {
  for (uint32_t round = 0; board.order != Order::kFinish; ++round) {
    void* block = Descend(round / 64, allocate);
    ++returned;
    Must(cudaFree(block));
    ++returned;
  }
}

}  // namespace

int main(int /*argc*/, char** argv) {
  void* mapping =
      mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR), 0);
  Must(mapping == MAP_FAILED ? 1 : 0);
  auto& board = *static_cast<Board*>(mapping);
  board.pid = getpid();
  // A thread is known by the size of its blocks, and each size needs a line of its own.
  const std::jthread first([&board] {
    Churn(board, board.returned[0], [](void* block = nullptr) {
      Must(cudaMalloc(&block, 1000));
      return block;
    });
  });
  const std::jthread second([&board] {
    Churn(board, board.returned[1], [](void* block = nullptr) {
      Must(cudaMalloc(&block, 2000));
      return block;
    });
  });
  const std::jthread third([&board] {
    Churn(board, board.returned[2], [](void* block = nullptr) {
      Must(cudaMalloc(&block, 3000));
      return block;
    });
  });
  while (board.order == Order::kGoOn) usleep(100);
  if (board.order == Order::kAbort) std::abort();
  if (board.order == Order::kFault) {
    *static_cast<volatile char*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) =
        1;
  }
  return 0;
}

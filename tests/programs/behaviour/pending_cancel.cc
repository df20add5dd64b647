// A thread that has been cancelled makes the first allocation, fills rings and fails to start a
// program. None of that is a cancellation point.
#include <pthread.h>
#include <unistd.h>

#include <thread>

#include "allocate.h"

int main(int /*argc*/, char** argv) {
  constexpr int kCount = 2000;
  for (int i = 0; i < kCount; ++i) Expect("cuda:0", 3, __FILE__, __LINE__ + 4);
  int stage = 0;
  std::thread([&stage, argv] {
    pthread_cancel(pthread_self());
    for (int i = 0; i < kCount; ++i) AtDepth(i % 20, AllocateInPool, 3);
    stage = 1;
    execv(argv[1], argv);
    stage = 2;
    pthread_testcancel();
    stage = 3;
  }).join();
  std::printf("cancelled at stage %d\n", stage);
  return 0;
}

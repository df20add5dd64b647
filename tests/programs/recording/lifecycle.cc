// Allocates, and then ends or goes on in the way that its argument names.
#include <cuda_runtime_api.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string_view>

#include "../expect.h"

namespace {

struct FreedByDestructor {
  FreedByDestructor() noexcept { Must(cudaMalloc(&block, 1 << 20)); }
  ~FreedByDestructor() { cudaFree(block); }

  void* block = nullptr;
};

const FreedByDestructor kBeforeMain;

void Allocate(size_t bytes) {
  void* block = nullptr;
  Must(cudaMalloc(&block, bytes));
}

void SayAndAwaitInput() {
  std::puts("waiting");
  std::fflush(stdout);
  std::getchar();
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string_view how = argv[1];
  Allocate(100);
  if (how == "_exit") _exit(3);
  if (how == "quick_exit") std::quick_exit(3);
  if (how == "exec") execl(argv[0], argv[0], "return", nullptr);
  if (how == "failed-exec") execlp("no-such-program", "no-such-program", nullptr);
  if (how == "kill" || how == "failed-exec") std::raise(SIGKILL);
  if (how == "kill-group") kill(0, SIGKILL);
  if (how == "pause") {
    SayAndAwaitInput();
    Allocate(200);
  }
  while (how == "leak") {
    Allocate(300);
    usleep(10'000);
  }
  if (how == "fork" && fork() == 0) {
    Allocate(200);
    return 0;
  }
  if (how == "raw-fork") {
    if (_Fork() == 0) {
      Allocate(200);
      return 0;
    }
    int status = 0;
    wait(&status);
    Must(status);
  }
  if (how == "outlive" && fork() == 0) {
    Allocate(200);
    SayAndAwaitInput();
    Allocate(400);
    return 0;
  }
  if (how == "outlive") sleep(1);
  if (how == "fork") wait(nullptr);
  if (how == "wait-for-all") return wait(nullptr) == -1 ? 3 : 1;
  return 3;
}

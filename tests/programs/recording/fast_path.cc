// Once a stack is known, the shim must take no lock, use no heap and make no system call. This
// counts its calls to the first two, and lets the kernel kill the process for the third.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "../expect.h"

namespace {

bool g_counting = false;
int g_calls_from_shim = 0;

void Count(void* caller) {
  Dl_info module{};
  if (g_counting && dladdr(caller, &module) != 0 &&
      std::strstr(module.dli_fname, "libvramtrace") != nullptr) {
    ++g_calls_from_shim;
  }
}

// The clock is read without a system call wherever the kernel's clock source allows it.
void ForbidSystemCalls() {
  std::array<sock_filter, 5> rules = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog filter{rules.size(), rules.data()};
  Must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  Must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

}  // namespace

extern "C" void* __libc_malloc(size_t);  // NOLINT(bugprone-reserved-identifier)

extern "C" void* malloc(size_t size) noexcept {
  Count(__builtin_return_address(0));
  return __libc_malloc(size);
}

extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  Count(__builtin_return_address(0));
  while (pthread_mutex_trylock(mutex) != 0) {
  }
  return 0;
}

int main() {
  g_counting = true;
  for (int round = 0; round < 1000; ++round) {
    asm("" : "+r"(round));  // A first round that was compiled apart would have other stacks.
    void* block = nullptr;
    Must(cudaMalloc(&block, 512));
    Must(cudaFree(block));
    if (round > 0) continue;
    // A new stack does take the lock, which shows that the counting works.
    Must(g_calls_from_shim > 0 ? 0 : 1);
    g_calls_from_shim = 0;
    ForbidSystemCalls();
  }
  syscall(SYS_exit_group, g_calls_from_shim == 0 ? 0 : 2);
}

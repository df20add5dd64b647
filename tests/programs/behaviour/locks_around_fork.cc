// A library whose constructor has fork take its lock, as allocators do, and a program that forks
// while another thread allocates under that lock.
#include <pthread.h>
#include <unistd.h>

#include <latch>
#include <mutex>
#include <thread>

#include "allocate.h"

void ForkUnderLock();

#ifdef LIBRARY
namespace {

std::mutex g_mutex;
std::latch g_locked(1);
std::latch g_forking(1);

void Prepare() {
  g_forking.count_down();
  g_mutex.lock();
}

void Unlock() { g_mutex.unlock(); }

void InChild() {
  AllocateInPool(Expect("cuda:0", 5));
  Unlock();
}

[[gnu::constructor]] void Register() { pthread_atfork(Prepare, Unlock, InChild); }

}  // namespace

void ForkUnderLock() {
  const std::jthread other([] {
    const std::scoped_lock lock(g_mutex);
    g_locked.count_down();
    g_forking.wait();
    AllocateInPool(Expect("cuda:0", 3));
    std::fflush(stdout);
  });
  g_locked.wait();
  const pid_t child = fork();
  if (child == 0) _exit(std::fflush(stdout));
  MustSucceed(child);
}
#else
int main() {
  alarm(60);
  ForkUnderLock();
  return 0;
}
#endif

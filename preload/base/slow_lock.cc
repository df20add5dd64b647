#include "base/slow_lock.h"

#include <pthread.h>

#include <atomic>
#include <ctime>

#include "base/signal_hold.h"
#include "base/system.h"

namespace vramtrace::shim {
namespace {

pthread_mutex_t g_mutex = PTHREAD_MUTEX_INITIALIZER;
int g_cancel_state = 0;
constinit thread_local int t_depth = 0;
constinit std::atomic<int> g_late_forks = 0;
constinit std::atomic<uint64_t> g_late_fork_us = 0;  // When the last one began.
constinit thread_local bool t_forks_late = false;

[[gnu::noinline]] void AwaitLateForks() {
  constexpr uint64_t kLongestForkUs = 2'000'000;
  const timespec pause{.tv_sec = 0, .tv_nsec = 1'000'000};
  while (g_late_forks != 0 && !t_forks_late &&
         Microseconds(CLOCK_MONOTONIC) < g_late_fork_us + kLongestForkUs) {
    pthread_mutex_unlock(&g_mutex);
    nanosleep(&pause, nullptr);
    pthread_mutex_lock(&g_mutex);
  }
}

}  // namespace

void SlowLock::Acquire() {
  SignalHold::Begin();
  if (t_depth++ > 0) return;
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pthread_mutex_lock(&g_mutex);
  if (g_late_forks != 0) AwaitLateForks();
  g_cancel_state = cancel_state;
}

void SlowLock::Release() {
  if (t_depth > 1) {
    --t_depth;
  } else {
    ReleaseAll();
  }
  SignalHold::End();
}

void SlowLock::BeginLateFork() {
  t_forks_late = true;
  const SlowLock lock;
  g_late_fork_us = Microseconds(CLOCK_MONOTONIC);
  ++g_late_forks;
}

void SlowLock::EndLateFork() {
  --g_late_forks;
  t_forks_late = false;
}

// A thread that was only checking for a fork may have had the mutex.
void SlowLock::EndLateForkInChild() {
  if (t_depth == 0) g_mutex = PTHREAD_MUTEX_INITIALIZER;
  g_late_forks = 0;
  t_forks_late = false;
}

void SlowLock::ReleaseAll() {
  if (t_depth == 0) return;
  const int cancel_state = g_cancel_state;
  pthread_mutex_unlock(&g_mutex);
  t_depth = 0;
  pthread_setcancelstate(cancel_state, nullptr);
}

}  // namespace vramtrace::shim

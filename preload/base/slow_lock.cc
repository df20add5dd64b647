#include "base/slow_lock.h"

#include <pthread.h>

#include "base/signal_hold.h"

namespace vramtrace::shim {
namespace {

pthread_mutex_t g_mutex = PTHREAD_MUTEX_INITIALIZER;
int g_cancel_state = 0;
constinit thread_local int t_depth = 0;

}  // namespace

void SlowLock::Acquire() {
  SignalHold::Begin();
  if (t_depth++ > 0) return;
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pthread_mutex_lock(&g_mutex);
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

void SlowLock::ReleaseAll() {
  if (t_depth == 0) return;
  const int cancel_state = g_cancel_state;
  pthread_mutex_unlock(&g_mutex);
  t_depth = 0;
  pthread_setcancelstate(cancel_state, nullptr);
}

}  // namespace vramtrace::shim

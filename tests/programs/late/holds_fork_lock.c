// A library whose fork handler waits for a thread that is about to allocate.
#include <pthread.h>
#include <stddef.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int is_forking;
static int (*allocate)(void**, size_t);

static void Lock(void) {
  is_forking = 1;
  pthread_mutex_lock(&lock);
}

static void Unlock(void) { pthread_mutex_unlock(&lock); }

__attribute__((constructor)) static void WatchForks(void) { pthread_atfork(Lock, Unlock, Unlock); }

static void* Allocate(void* is_ready) {
  void* block = NULL;
  pthread_mutex_lock(&lock);
  *(_Atomic int*)is_ready = 1;
  while (!is_forking) usleep(1000);
  allocate(&block, 4096);
  Unlock();
  return NULL;
}

int ForkBesideAllocation(int (*cuda_malloc)(void**, size_t)) {
  static _Atomic int is_ready;
  pthread_t thread;
  allocate = cuda_malloc;
  pthread_create(&thread, NULL, Allocate, &is_ready);
  while (!is_ready) usleep(1000);
  if (fork() == 0) _exit(0);
  return pthread_join(thread, NULL);
}

// Allocates before main, as threads end, and after main. As a library, it does so before the shim's
// constructor and after its destructor.
#include <pthread.h>

#include <thread>

#include "allocate.h"

namespace {

[[gnu::constructor]] void First() { Allocate(Expect("cuda:0", 3)); }
[[gnu::destructor]] void Last() { Allocate(Expect("cuda:0", 5)); }

}  // namespace

#ifndef LIBRARY
namespace {

struct AllocatesAtItsEnd {
  ~AllocatesAtItsEnd() { Allocate(Expect("cuda:0", 7)); }
};

const AllocatesAtItsEnd kStatic;

// The key is newer than the shim's, and asks for as many rounds of destructors as there are.
pthread_key_t g_key;

void EndOfKey(void* value) {
  Allocate(Expect("cuda:0", 11));
  pthread_setspecific(g_key, value);
}

}  // namespace

int main() {
  std::atexit([] { Allocate(Expect("cuda:0", 13)); });
  Must(pthread_key_create(&g_key, EndOfKey));
  for (int i = 0; i < 3; ++i) {
    std::thread([] {
      thread_local const AllocatesAtItsEnd own;
      pthread_setspecific(g_key, &g_key);
    }).join();
  }
  return 0;
}
#endif

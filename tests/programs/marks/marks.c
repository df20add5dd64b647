/* marks [NAMES]: marks and regions from vramtrace.h, and then so many regions with new names. */
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <vramtrace.h>

static __inline__ __attribute__((always_inline)) void* Take(size_t mebibytes) {
  void* block = NULL;
  if (cudaMalloc(&block, mebibytes << 20) != cudaSuccess) abort();
  return block;
}

static void* EndsNothing(void* unused) {
  vramtrace_region_end();
  return unused;
}

int main(int argc, char** argv) {
  errno = EDOM;
  vramtrace_mark("start");
  if (errno != EDOM) abort();
  void* weights = Take(8);
  vramtrace_mark("loaded");

  vramtrace_region_begin("solve");
  cudaFree(Take(64));
  pthread_t other;
  pthread_create(&other, NULL, EndsNothing, NULL);
  pthread_join(other, NULL);
  for (size_t step = 1; step <= 3; ++step) {
    vramtrace_region_begin("step");
    void* scratch = Take(step == 2 ? 16 : 4);
    Take(1);
    cudaFree(scratch);
    vramtrace_region_end();
  }
  vramtrace_region_end();
  vramtrace_region_end();

  vramtrace_mark("peak");
  vramtrace_mark("\033[2Jodd\n");
  vramtrace_mark(NULL);
  for (int left = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0; left > 0; --left) {
    char name[32];
    snprintf(name, sizeof(name), "batch %d", left);
    vramtrace_region_begin(name);
    vramtrace_region_end();
  }
  vramtrace_region_begin("unfinished");
  cudaFree(weights);
  return 0;
}

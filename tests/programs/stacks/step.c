// A library for reloads.cc. Moving its lines down changes none of its code.
#include <stddef.h>

int cudaMalloc(void** address, size_t bytes);

void Early(size_t bytes) {
  void* early = NULL;
  cudaMalloc(&early, bytes);
}

void Late(size_t bytes) {
  void* late = NULL;
  cudaMalloc(&late, bytes);
}

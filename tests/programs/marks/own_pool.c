/* An allocator that reports through vramtrace.h. With "unmarked", it does not mark its segment. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <string.h>
#include <vramtrace.h>

__attribute__((noinline)) static void Take(const char* device, char* block, size_t bytes) {
  vramtrace_pool_alloc("arena", device, block, bytes);
}

/* Blocks with shapes and names, which go with their segment. */
static int Tensors(void) {
  const int64_t sizes[] = {64, 32};
  struct vramtrace_tensor weight = {sizes, 2, "q8_0", 0, "layers.0.weight", "weights"};
  struct vramtrace_tensor keys = {sizes, 2, "float16", 2, NULL, "KV cache"};
  struct vramtrace_tensor wrong = {sizes, 2, "float64", 8, NULL, "wieghts"};
  char* arena = NULL;
  vramtrace_segment_begin();
  cudaMalloc((void**)&arena, 1 << 20);
  vramtrace_segment_end();
  vramtrace_pool_alloc_tensor("arena", "cuda:0", arena, 2176, &weight);
  vramtrace_pool_alloc_tensor("arena", "cuda:0", arena + 8192, 8192, &keys);
  vramtrace_pool_alloc_tensor("arena", "cuda:0", arena + 16384, 512, &wrong);
  vramtrace_pool_alloc_tensor("arena", "cuda:0", arena + 32768, 256, NULL);
  vramtrace_mark("full");
  cudaFree(arena);
  vramtrace_pool_free("arena", arena);
  return 0;
}

int main(int argc, char** argv) {
  const int marks = argc < 2 || strcmp(argv[1], "unmarked") != 0;
  char* arena = NULL;
  void* direct = NULL;
  if (argc > 1 && strcmp(argv[1], "tensors") == 0) return Tensors();
  errno = EDOM;
  printf("active %d", vramtrace_is_active());
  printf(", errno %d, dlerror %d\n", errno == EDOM, dlerror() != NULL);

  if (marks) vramtrace_segment_begin();
  cudaMalloc((void**)&arena, 8 << 20); /* segment */
  if (marks) vramtrace_segment_end();
  Take("cuda:0", arena, 1 << 20);             /* first */
  Take("CUDA:0", arena + (1 << 20), 2 << 20); /* second */
  cudaMalloc(&direct, 1000);                  /* direct */
  vramtrace_pool_free("arena", arena);        /* free */
  vramtrace_pool_free("another", arena + (1 << 20));
  vramtrace_pool_free("arena", NULL);
  vramtrace_pool_failed("arena", "cuda:0", 9 << 20); /* failed */
  vramtrace_pool_alloc(NULL, "cpu", &direct, 8);
  vramtrace_pool_alloc("typo", "gpu0", &arena, 16);
  vramtrace_segment_end();
  return 0;
}

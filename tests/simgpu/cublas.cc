// libcublas and libcublasLt. Every other function is a stub that succeeds.
#include <cstddef>
#include <cstring>

extern "C" int cublasCreate_v2(void** handle) {
  *handle = new char;
  return 0;
}

extern "C" int cublasLtCreate(void** handle) { return cublasCreate_v2(handle); }

// Offers one algorithm, which needs no workspace.
extern "C" int cublasLtMatmulAlgoGetHeuristic(void* /*handle*/, void* /*operation*/, void* /*a*/,
                                              void* /*b*/, void* /*c*/, void* /*d*/,
                                              void* /*preference*/, int /*wanted*/, void* results,
                                              int* count) {
  constexpr size_t kResultBytes = 96;
  std::memset(results, 0, kResultBytes);
  *count = 1;
  return 0;
}

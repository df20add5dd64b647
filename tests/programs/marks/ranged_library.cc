// A library with ranges of its own, and a program that calls it between its own regions.
#include <cuda_runtime_api.h>
#include <nvtx3/nvToolsExt.h>
#include <vramtrace.h>

#include <cstdio>
#include <string>

void Compute(const char* domain_name);

#ifdef LIBRARY
// As XLA does, it keeps annotations for its own profiler unless it is given a domain.
void Compute(const char* domain_name) {
  nvtxDomainHandle_t domain = *domain_name == '\0' ? nullptr : nvtxDomainCreateA(domain_name);
  if (std::string(domain_name) == "TSL" && domain == nullptr) {
    std::puts("its own profiler has the annotations");
    return;
  }
  // The last few hundred are never ended.
  for (int i = 0; i < 5000; ++i) {
    const std::string name = "pass " + std::to_string(i);
    nvtxEventAttributes_t attributes{};
    attributes.version = NVTX_VERSION;
    attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
    attributes.message.ascii = name.c_str();
    const nvtxRangeId_t id = nvtxDomainRangeStartEx(domain, &attributes);
    if (i < 4700) nvtxDomainRangeEnd(domain, id);
    if (i == 0) std::printf("a tool is listening: %d\n", static_cast<int>(id != 0));
  }
}
#else
int main(int /*argc*/, char** argv) {
  void* block = nullptr;
  nvtxRangePushA("around");
  cudaMalloc(&block, 1 << 20);
  Compute(argv[1]);
  cudaMalloc(&block, 1 << 20);
  nvtxRangePop();
  nvtxRangePushA("range after");
  nvtxRangePop();
  vramtrace_region_begin("region after");
  vramtrace_region_end();
  return 0;
}
#endif

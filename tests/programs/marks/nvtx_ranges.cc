// Every kind of NVTX mark and range, through NVIDIA's header. Each range holds one temporary.
#include <cuda_runtime_api.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "../expect.h"

namespace {

void Borrow(size_t mebibytes) {
  void* block = nullptr;
  Must(cudaMalloc(&block, mebibytes << 20));
  Must(cudaFree(block));
}

const nvtxEventAttributes_t* Saying(nvtxMessageType_t type, nvtxMessageValue_t message) {
  static nvtxEventAttributes_t attributes;
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.messageType = type;
  attributes.message = message;
  return &attributes;
}

}  // namespace

int main() {
  std::printf("depth %d\n", nvtxRangePushA("pushed"));
  Borrow(1);
  std::printf("depth %d\n", nvtxRangePop());

  nvtxRangePushW(L"wide \u00e9\u20ac\U0001f600");
  Borrow(2);
  nvtxRangePop();

  const nvtxRangeId_t first = nvtxRangeStartA("first");
  Borrow(3);
  const nvtxRangeId_t second =
      nvtxRangeStartEx(Saying(NVTX_MESSAGE_TYPE_ASCII, {.ascii = "second"}));
  std::thread([first] { nvtxRangeEnd(first); }).join();
  Borrow(4);
  nvtxRangeEnd(second);

  nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
  char* text = strdup("registered");
  nvtxStringHandle_t name = nvtxDomainRegisterStringA(domain, text);
  std::free(text);
  nvtxDomainRangePushEx(domain, Saying(NVTX_MESSAGE_TYPE_REGISTERED, {.registered = name}));
  Borrow(5);
  nvtxRangePushA("outlives");
  nvtxDomainRangePop(domain);
  Borrow(6);
  nvtxRangePop();

  nvtxMarkA("narrow");
  nvtxMarkW(L"wide");
  nvtxDomainMarkEx(domain, Saying(NVTX_MESSAGE_UNKNOWN, {}));
  nvtxNameCategoryA(1, "not hooked");
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (std::strncmp(*variable, "NVTX", 4) == 0) std::puts(*variable);
  }
  return 0;
}

// Another tool that listens to some of NVTX, and prints what it hears.
#include <nvtx3/nvToolsExt.h>

#include <cinttypes>
#include <cstdio>

namespace {

int g_depth = 0;
nvtxRangeId_t g_ranges = 0;

int Push(const char* message) {
  std::printf("tool: push %s\n", message);
  return g_depth++;
}

int Pop() { return g_depth > 0 ? --g_depth : -1; }

nvtxRangeId_t Start(const void* /*message*/) { return g_ranges++; }

void End(nvtxRangeId_t id) { std::printf("tool: end %" PRIu64 "\n", id); }

void NameCategory(uint32_t /*category*/, const char* name) { std::printf("tool: %s\n", name); }

uintptr_t CreateDomain(const char* /*name*/) { return 2; }

uintptr_t Register(uintptr_t /*domain*/, const char* /*text*/) { return 7; }

int PushInDomain(uintptr_t domain, const nvtxEventAttributes_t* attributes) {
  std::printf("tool: push %p in %" PRIuPTR "\n", static_cast<void*>(attributes->message.registered),
              domain);
  return 0;
}

}  // namespace

extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  const auto set = [callbacks](NvtxCallbackModule module, int call, auto* function) {
    NvtxFunctionTable table = nullptr;
    callbacks->GetModuleFunctionTable(module, &table, nullptr);
    *table[call] = reinterpret_cast<NvtxFunctionPointer>(function);
  };
  set(NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushA, Push);
  set(NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePop, Pop);
  set(NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeStartA, Start);
  set(NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeStartEx, Start);
  set(NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeEnd, End);
  set(NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_NameCategoryA, NameCategory);
  set(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainCreateA, CreateDomain);
  set(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringA, Register);
  set(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePushEx, PushInDomain);
  return 1;
}

// NVIDIA's runtime cannot allocate without a real driver, but it does look the driver's functions
// up first. This finds the pointers that it has kept, and says which library they lead to.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace {

// In the data of the module that has the runtime's code: this program, if that is static.
bool RuntimeHolds(void* function) {
  const auto search = [](dl_phdr_info* module, size_t, void* wanted) -> int {
    if (*module->dlpi_name != '\0' && std::strstr(module->dlpi_name, "libcudart") == nullptr)
      return 0;
    return std::any_of(
        module->dlpi_phdr, module->dlpi_phdr + module->dlpi_phnum, [&](const auto& segment) {
          if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) return false;
          auto* words =
              reinterpret_cast<void**>((module->dlpi_addr + segment.p_vaddr) & ~uintptr_t{7});
          const size_t count = segment.p_memsz / 8;
          return std::count(words, words + count, wanted) > 0;
        });
  };
  return dl_iterate_phdr(search, function) != 0;
}

}  // namespace

int main() {
  cudaFree(nullptr);
  for (const char* name : {"cuMemAlloc_v2", "cuMemFree_v2"}) {
    void* function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    Dl_info owner{};
    dladdr(function, &owner);
    std::printf("%s %s %s\n", name, RuntimeHolds(function) ? "held" : "missing",
                basename(owner.dli_fname));
  }
  return 0;
}

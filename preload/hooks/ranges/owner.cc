#include "hooks/ranges/owner.h"

#include "host/library_paths.h"
#include "loader/elf_module.h"
#include "loader/real_function.h"
#include "recorder/config.h"

namespace vramtrace::shim {
namespace {

using protocol::Slice;
using protocol::Text;

constinit bool g_is_user_code = true;
constinit bool g_is_library_code = false;

// Whether the library only opens ranges on behalf of the user's code, as Python's nvtx package
// does.
bool IsBinding(Text path) {
  const size_t packages = path.rfind("-packages/");
  const Text own_part = packages != Text::npos ? Slice(path, packages) : protocol::BaseName(path);
  return protocol::HasAny(own_part, {"nvtx", "nvToolsExt", "roctx", "libtorch_python", "libffi"});
}

// Whether any pattern of --mine claims the path. Colons separate the patterns.
bool IsClaimed(const char* path) {
  const Text patterns = config().mine.data();
  for (size_t at = 0, end = 0; at < patterns.size(); at = end + 1) {
    end = std::min(patterns.find(':', at), patterns.size());
    if (end > at && protocol::PatternClaims(Slice(patterns, at, end), path)) return true;
  }
  return false;
}

void* FindOwner(const char* /*question*/, const void* code) {
  const char* path = "";
  VisitModuleAt(code, [&path](const ElfModule& module) { path = module.name(); });
  const bool is_library = protocol::IsInstalled(path) || protocol::IsVendorLibrary(path);
  return is_library && !IsBinding(path) && !IsClaimed(path) ? &g_is_library_code : &g_is_user_code;
}

}  // namespace

bool OpensUsersRanges(const void* code) {
  return CachedLookup(FindOwner, "whose ranges", code) == &g_is_user_code;
}

bool IsLibraryDomainName(const char* name) {
  return name != nullptr &&
         protocol::IsAny(name, {"TSL", "NCCL", "NVSHMEM", "CCCL", "CUB", "cuBLAS", "cuDNN",
                                "TensorRT", "libcudf", "librmm"});
}

}  // namespace vramtrace::shim

// The images that dyld has loaded. The shim keeps a list of its own, since asking dyld takes a lock
// and its indexed list is not safe against other threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "host/run_folder.h"

namespace vramtrace::shim {

class DyldModule {
 public:
  constexpr DyldModule() = default;
  DyldModule(const void* header, intptr_t slide, const char* path);

  uintptr_t bias() const { return slide_; }
  const char* name() const { return path_; }
  const char* Path(uintptr_t /*address*/, protocol::PathBuffer& /*buffer*/) const { return path_; }
  std::span<const std::byte> build_id() const { return uuid_; }

  // Whether the address is in the image's __TEXT segment, which has its header and code.
  bool Contains(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - header_ < text_bytes_;
  }

 private:
  uintptr_t header_ = 0;
  uintptr_t text_bytes_ = 0;
  uintptr_t slide_ = 0;
  const char* path_ = nullptr;
  std::span<const std::byte> uuid_;
};

using LoadedModule = DyldModule;

// Starts to keep the list. The first call enters dyld, so the caller must not hold the SlowLock.
void WatchModules();

// The module at that address, or null. The caller must hold the SlowLock, which also keeps the
// module from being unloaded.
const DyldModule* ModuleAt(const void* address);

template <typename Visit>
bool VisitModuleAt(const void* address, Visit visit) {
  const DyldModule* module = ModuleAt(address);
  if (module != nullptr) visit(*module);
  return module != nullptr;
}

bool InShim(const void* address);

}  // namespace vramtrace::shim

#include "system/vendor_library.h"

#include <dlfcn.h>

namespace vramtrace {

VendorLibrary::VendorLibrary(const Path& folder, std::initializer_list<const char*> names) {
  for (const Path& place : {folder.is_absolute() ? folder : Path(), Path()}) {
    for (const char* name : names) {
      handle_ = dlopen((place / name).c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
    }
  }
}

void* VendorLibrary::Find(const char* name) const {
  return handle_ != nullptr ? dlsym(handle_, name) : nullptr;
}

}  // namespace vramtrace

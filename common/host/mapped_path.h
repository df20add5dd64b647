// Finds the path of the file that is mapped at an address. The simpler ways are unreliable: the
// loader's name for a module may be empty, or relative to a directory that the program has left,
// and /proc/self/exe may be the loader itself.
#pragma once

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "host/run_folder.h"

namespace vramtrace::protocol {

// Leaves the absolute path in `path`. Uses no heap and little stack.
#ifdef __APPLE__
inline bool FindMappedPath(uintptr_t address, PathBuffer& path) {
  Dl_info module{};
  return dladdr(reinterpret_cast<const void*>(address), &module) != 0 &&
         realpath(module.dli_fname, path.data()) != nullptr;
}
#else
inline bool FindMappedPath(uintptr_t address, PathBuffer& path) {
  const int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  if (maps < 0) return false;
  const auto line_covers_address = [&] {
    char* end = nullptr;
    return std::strtoull(path.data(), &end, 16) <= address &&
           address < std::strtoull(end + 1, nullptr, 16);
  };
  bool found = false;
  size_t length = 0;
  std::array<char, 1024> block{};
  for (ssize_t count = 0; !found && (count = read(maps, block.data(), block.size())) > 0;) {
    for (size_t i = 0; !found && i < static_cast<size_t>(count); ++i) {
      if (block[i] == '\n') {
        path[length] = '\0';
        found = line_covers_address();
        length = 0;
      } else if (length + 1 < path.size()) {
        path[length++] = block[i];
      }
    }
  }
  close(maps);
  const char* name = found ? std::strchr(path.data(), '/') : nullptr;
  if (name == nullptr) return false;
  std::memmove(path.data(), name, std::strlen(name) + 1);
  if (char* mark = std::strstr(path.data(), " (deleted)")) *mark = '\0';
  return true;
}
#endif

}  // namespace vramtrace::protocol

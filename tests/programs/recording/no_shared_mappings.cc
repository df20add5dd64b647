// A preload that makes the files under $NO_SHARED_MAPPINGS act as on a file system that has none.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <string_view>

// Parameters are named as in libc's header.
extern "C" void* mmap(void* addr, size_t len, int prot, int flags, int fd, off_t offset) noexcept {
  if ((flags & MAP_SHARED) != 0 && (prot & PROT_WRITE) != 0 && fd >= 0) {
    std::array<char, 32> link{};
    std::array<char, PATH_MAX> path{};
    std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", fd);
    const char* folder = std::getenv("NO_SHARED_MAPPINGS");
    if (folder != nullptr && readlink(link.data(), path.data(), path.size() - 1) > 0 &&
        std::string_view(path.data()).starts_with(folder)) {
      errno = ENODEV;
      return MAP_FAILED;
    }
  }
  return reinterpret_cast<decltype(&mmap)>(dlsym(RTLD_NEXT, "mmap"))(addr, len, prot, flags, fd,
                                                                     offset);
}

// Finds a program by its name, as execvp does, on Linux and macOS. The shim searches between fork
// and exec, so this uses no heap and no locks.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "host/run_folder.h"

namespace vramtrace::protocol {

// Sets `path` to the executable regular file that `name` stands for, or returns false. A name with
// a slash is not searched for. An empty entry of PATH means the current folder, and then `path` is
// `name` alone.
inline bool FindProgram(const char* name, PathBuffer& path) {
  const auto runs = [&path] {
    struct stat status{};
    return stat(path.data(), &status) == 0 && S_ISREG(status.st_mode) &&
           access(path.data(), X_OK) == 0;
  };
  if (std::strchr(name, '/') != nullptr) return FormatPath(path, "%s", name) && runs();
  const char* folders = std::getenv("PATH");
  for (const char* folder = folders != nullptr ? folders : "/bin:/usr/bin";; ++folder) {
    const auto length = static_cast<int>(std::strcspn(folder, ":"));
    if (FormatPath(path, "%.*s%s%s", length, folder, length == 0 ? "" : "/", name) && runs()) {
      return true;
    }
    folder += length;
    if (*folder == '\0') return false;
  }
}

}  // namespace vramtrace::protocol

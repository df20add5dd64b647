// The hooks of chdir and fchdir. They remember the directory that the program leaves, so that the
// relative names of Python's files can still be resolved.
#include <unistd.h>

#include "base/system.h"
#include "loader/real_function.h"
#include "recorder/directories.h"

namespace vramtrace::shim {
namespace {

constinit LibcFunction<int(const char*)> g_chdir("chdir");
constinit LibcFunction<int(int)> g_fchdir("fchdir");

}  // namespace

VRAMTRACE_EXPORT int chdir(const char* path) noexcept {
  NoteDirectory();
  return g_chdir.get()(path);
}

VRAMTRACE_EXPORT int fchdir(int fd) noexcept {
  NoteDirectory();
  return g_fchdir.get()(fd);
}

}  // namespace vramtrace::shim

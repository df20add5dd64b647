// The `vramtrace` that pip puts on PATH. It finds the real command inside the Python package and
// calls exec on it. A script could do that too, but its interpreter would take time to start, and
// would change signal settings and the environment.
#include <glob.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <string>

#include "host/mapped_path.h"

namespace {

// One prefix can serve several Pythons, each with another version of vramtrace. pip's record of
// this version shows which of them this program belongs to.
constexpr const char* kDistInfo = "/vramtrace-" VRAMTRACE_VERSION ".dist-info";

std::string FolderOf(const std::string& path) { return path.substr(0, path.rfind('/')); }

std::string EscapedForGlob(const std::string& path) {
  std::string pattern;
  for (const char character : path) {
    if (std::strchr("*?[\\", character) != nullptr) pattern += '\\';
    pattern += character;
  }
  return pattern;
}

}  // namespace

int main(int /*count*/, char** arguments) {
  vramtrace::protocol::PathBuffer self{};
  vramtrace::protocol::FindMappedPath(reinterpret_cast<uintptr_t>(&FolderOf), self);
  const std::string prefix = FolderOf(FolderOf(self.data()));
  // The first pattern fits a virtual environment and `pip install --user`, the second `--target`.
  for (const char* packages : {"/lib*/*/*-packages", ""}) {
    glob_t found{};
    glob((EscapedForGlob(prefix) + packages + kDistInfo).c_str(), 0, nullptr, &found);
    for (size_t i = 0; i < found.gl_pathc; ++i) {
      execv((FolderOf(found.gl_pathv[i]) + "/vramtrace/bin/vramtrace").c_str(), arguments);
    }
    globfree(&found);
  }
  std::fprintf(stderr, "vramtrace: found no package to run under %s; try python -m vramtrace\n",
               prefix.c_str());
  return 2;
}

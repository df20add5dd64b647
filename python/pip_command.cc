// What pip puts on PATH. It becomes the command inside the Python package, with no interpreter or
// shell in between to cost time or to change signals and the environment.
#include <glob.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <string>

#include "host/mapped_path.h"

namespace {

// One prefix can serve several Pythons, each with another version of us.
constexpr const char* kRecord = "/vramtrace-" VRAMTRACE_VERSION ".dist-info";

std::string FolderOf(const std::string& path) { return path.substr(0, path.rfind('/')); }

std::string Literally(const std::string& path) {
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
  // First as in an environment or under --user, and then as under --target.
  for (const char* packages : {"/lib*/*/*-packages", ""}) {
    glob_t found{};
    glob((Literally(prefix) + packages + kRecord).c_str(), 0, nullptr, &found);
    for (size_t i = 0; i < found.gl_pathc; ++i) {
      execv((FolderOf(found.gl_pathv[i]) + "/vramtrace/bin/vramtrace").c_str(), arguments);
    }
    globfree(&found);
  }
  std::fprintf(stderr, "vramtrace: found no package to run under %s; try python -m vramtrace\n",
               prefix.c_str());
  return 2;
}

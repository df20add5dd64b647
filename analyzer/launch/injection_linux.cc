#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "host/elf_executable.h"
#include "host/path_search.h"
#include "launch/injection.h"

namespace vramtrace {
namespace {

bool Has(const Path& path, const char* characters) {
  return path.native().find_first_of(characters) != std::string::npos;
}

// The loader splits or expands its variables at these characters, and nothing can escape them.
constexpr const char* kLoaderMetacharacters = ":;$";

// Gives the shim a path without those characters. The link is never removed, since processes that
// outlive the launcher need it.
Path LinkTo(const Path& shim) {
  const Path folder = fmt::format("/tmp/vramtrace-{}-{:x}", geteuid(), hash_value(shim));
  mkdir(folder.c_str(), 0755);
  // Anyone can write to /tmp, so the folder is used only if it belongs to this user.
  struct stat status{};
  if (lstat(folder.c_str(), &status) != 0) throw SystemError("create", folder.native());
  Path link = folder / shim.filename();
  std::error_code error;
  if (S_ISDIR(status.st_mode) && status.st_uid == geteuid()) {
    std::filesystem::create_symlink(shim, link, error);
    if (std::filesystem::read_symlink(link, error) == shim) return link;
  }
  throw Error("cannot preload {}: its path has one of {}, and {} is in the way of a link",
              shim.native(), kLoaderMetacharacters, folder.native());
}

protocol::Obstacle WarnOfObstacle(const std::string& command) {
  protocol::PathBuffer path{};
  if (!protocol::FindProgram(command.c_str(), path)) return protocol::Obstacle::kNone;
  const std::string program = path.data();
  const protocol::Obstacle obstacle = protocol::ElfExecutable(path).obstacle();
  if (obstacle != protocol::Obstacle::kNone) {
    const std::string subject =
        program == path.data() ? program : fmt::format("{}, which runs {},", path.data(), program);
    spdlog::warn("{} {}, so it is not traced", subject, protocol::Describe(obstacle));
  }
  return obstacle;
}

}  // namespace

const char* ShimFileName() { return "libvramtrace.so"; }

Injection Inject(const Path& shim, const Path& /*run*/, const std::vector<std::string>& command) {
  Injection injection{command, {}};
  // LD_PRELOAD is left unset only if the program's loader would fail on the shim. A static program
  // ignores the variable, but passes it on to its children.
  if (protocol::IsForeign(WarnOfObstacle(command.front()))) return injection;
  if (Has(shim, kLoaderMetacharacters)) {
    injection.Prepend(protocol::kPreloadVariable, LinkTo(shim));
  } else if (Has(shim, " ")) {
    // LD_PRELOAD splits on spaces, and LD_LIBRARY_PATH does not.
    injection.Prepend(protocol::kPreloadVariable, shim.filename());
    injection.Prepend(protocol::kLibraryPathVariable, shim.parent_path());
  } else {
    injection.Prepend(protocol::kPreloadVariable, shim);
  }
  return injection;
}

void CheckInjection(const Path& /*run*/, const Injection& /*injection*/) {}

}  // namespace vramtrace

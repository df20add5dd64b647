#include "symbols/file_version.h"

#include <algorithm>

#include "base/clock.h"
#include "base/os.h"

namespace vramtrace {
namespace {

constexpr int kMaxLinks = 40;

// When a symbolic link on the way to `path` was last changed, or 0 if there is none.
int64_t LastLinkChange(const Path& path, int& links_left) {
  int64_t latest = 0;
  Path so_far;
  for (const Path& part : path) {
    so_far /= part;
    struct stat status{};
    if (lstat(so_far.c_str(), &status) != 0 || !S_ISLNK(status.st_mode)) continue;
    if (--links_left < 0) return INT64_MAX;
    std::error_code error;
    so_far = so_far.parent_path() / std::filesystem::read_symlink(so_far, error);
    latest = std::max(
        {latest, ToUnixMicroseconds(os::ChangedAt(status)), LastLinkChange(so_far, links_left)});
    so_far = std::filesystem::canonical(so_far, error);
  }
  return latest;
}

}  // namespace

std::optional<FileVersion> FileVersion::Of(const Path& path) {
  struct stat status{};
  if (!path.is_absolute() || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  int links_left = kMaxLinks;
  return FileVersion{
      status.st_ino, static_cast<uint64_t>(status.st_size),
      ToUnixMicroseconds(os::WrittenAt(status)),
      std::max(ToUnixMicroseconds(os::ChangedAt(status)), LastLinkChange(path, links_left))};
}

}  // namespace vramtrace

#include "symbols/file_version.h"

#include <algorithm>

#include "base/os.h"

namespace vramtrace {
namespace {

constexpr int kMaxLinks = 40;

// A file's times can be set to anything.
int64_t Microseconds(timespec time) {
  constexpr int64_t kMaxSeconds = INT64_MAX / 1'000'000 - 1;
  return std::clamp<int64_t>(time.tv_sec, 0, kMaxSeconds) * 1'000'000 + time.tv_nsec / 1000;
}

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
    latest =
        std::max({latest, Microseconds(os::ChangedAt(status)), LastLinkChange(so_far, links_left)});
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
      status.st_ino, static_cast<uint64_t>(status.st_size), Microseconds(os::WrittenAt(status)),
      std::max(Microseconds(os::ChangedAt(status)), LastLinkChange(path, links_left))};
}

}  // namespace vramtrace

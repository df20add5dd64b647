// Where a run keeps its files. Both the shim and the launcher create runs, so this uses libc alone.
//
//   DIR/RUN/STEM.vrt                     a process's trace; STEM is "pid41", or "pid41-2" if taken
//   DIR/RUN/rings-HOST/                  a folder, or a link to one on node-local storage
//   DIR/RUN/rings-HOST/STEM.process      its ProcessPage
//   DIR/RUN/rings-HOST/STEM.N.ring       its rings, numbered from 0
//
// A host's collector holds an exclusive flock on the ring folder, and leaves only once it has
// removed it. A process creates its page before it tries that lock, so it is never overlooked.
#pragma once

#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cinttypes>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <ctime>

#include "protocol/file_system.h"
#include "protocol/settings.h"

namespace vramtrace::protocol {

inline constexpr const char* kTraceSuffix = ".vrt";
inline constexpr const char* kPageSuffix = ".process";
inline constexpr const char* kRingSuffix = ".ring";
inline constexpr const char* kRingFolderPrefix = "rings-";

// On macOS the launcher puts this file in the run, and the shim removes it as it loads.
inline constexpr const char* kNotLoadedName = "shim-not-loaded";

// A collector that the shim starts inherits the locked ring folder under this descriptor.
inline constexpr int kCollectorLockDescriptor = 3;

using PathBuffer = std::array<char, PATH_MAX>;

// Like every function here, returns false and sets errno if it fails.
[[gnu::format(printf, 2, 3)]] inline bool FormatPath(PathBuffer& path, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = std::vsnprintf(path.data(), path.size(), format, arguments);
  va_end(arguments);
  if (length >= 0 && static_cast<size_t>(length) < path.size()) return true;
  errno = ENAMETOOLONG;
  return false;
}

inline bool FormatRingPath(PathBuffer& path, const char* folder, const char* stem, uint64_t ring) {
  return FormatPath(path, "%s/%s.%" PRIu64 "%s", folder, stem, ring, kRingSuffix);
}

// Names a new run under `out`. Names sort by age. The time is UTC, worked out by hand, because
// even gmtime_r makes libc settle on a time zone before the program has chosen one.
inline bool NameRun(PathBuffer& run, const char* out, const timespec& now) {
  int day = static_cast<int>(now.tv_sec / 86400);
  int year = 1970;
  const auto leap = [&year] { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); };
  for (; day >= (leap() ? 366 : 365); ++year) day -= leap() ? 366 : 365;
  const std::array<int, 12> days = {31, leap() ? 29 : 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  size_t month = 0;
  for (; day >= days[month]; ++month) day -= days[month];
  const int second = static_cast<int>(now.tv_sec % 86400);
  return FormatPath(run, "%s/%04d-%02zu-%02d_%02d-%02d-%02d.%06ldZ-pid%d", out, year, month + 1,
                    day + 1, second / 3600, second / 60 % 60, second % 60, now.tv_nsec / 1000,
                    getpid());
}

// Creates the run, private to the user, and any missing folders above it.
inline bool CreateRunFolder(PathBuffer& run) {
  for (char* slash = run.data(); (slash = std::strchr(slash + 1, '/')) != nullptr;) {
    *slash = '\0';
    const bool there = access(run.data(), F_OK) == 0 || mkdir(run.data(), 0777) == 0;
    *slash = '/';
    if (!there && errno != EEXIST) return false;
  }
  return mkdir(run.data(), 0700) == 0 || errno == EEXIST;
}

struct RingFolder {
  PathBuffer path;
  PathBuffer link;  // Inside the run. Equal to `path` if the rings are there too.
};

inline bool CreateRingFolder(RingFolder& folder, const char* run) {
  utsname host{};
  uname(&host);
  if (!FormatPath(folder.link, "%s/%s%s", run, kRingFolderPrefix, host.nodename)) return false;
  const char* elsewhere = Setting(kRingDirVariable);
  if (elsewhere == nullptr && IsOnNetworkFileSystem(run)) elsewhere = "/tmp";
  if (elsewhere == nullptr) {
    folder.path = folder.link;
    return mkdir(folder.path.data(), 0700) == 0 || errno == EEXIST;
  }
  if (!FormatPath(folder.path, "%s/vramtrace-%s-%s", elsewhere, std::strrchr(run, '/') + 1,
                  host.nodename) ||
      !CreateRunFolder(folder.path)) {
    return false;
  }
  // Others can write beside it, so make sure that the folder is ours.
  struct stat status{};
  if (lstat(folder.path.data(), &status) != 0) return false;
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid()) {
    errno = EACCES;
    return false;
  }
  // Only readers follow the link, so a file system without links is no reason to stop.
  [[maybe_unused]] const int linked = symlink(folder.path.data(), folder.link.data());
  return true;
}

}  // namespace vramtrace::protocol

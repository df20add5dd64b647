// Names and creates the folder of a run, and the files in it. Both the shim and the launcher create
// runs, so this uses libc alone.
//
//   DIR/RUN/STEM.vrt       a process's trace
//   DIR/RUN/STEM.lost-N    empty: the process found no room for a page, and lost N events
//   DIR/RUN/exit-status-N  empty: a command of the run ended with N, as a shell reports it
//
// STEM is "pid41", or for a rank "rank3-HOST-pid41", with "-2" after it if that is taken.
#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <ctime>

#include "host/settings.h"

namespace vramtrace::protocol {

inline constexpr const char* kTraceSuffix = ".vrt";
inline constexpr const char* kLossInfix = ".lost-";
inline constexpr const char* kExitStatusPrefix = "exit-status-";
inline constexpr const char* kRankPrefix = "rank";

// Not TMPDIR, which schedulers empty when a job ends, and which a reader would not know.
inline constexpr const char* kTemporaryFolder = "/tmp";

// On macOS the launcher puts this file in the run, and the shim removes it as it loads. If it is
// still there at the end, the program was not traced.
inline constexpr const char* kNotLoadedName = "shim-not-loaded";

using PathBuffer = std::array<char, PATH_MAX>;

// Formats a path as snprintf would. Like the other functions here, it returns false and sets errno
// if it fails.
[[gnu::format(printf, 2, 3)]] inline bool FormatPath(PathBuffer& path, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = std::vsnprintf(path.data(), path.size(), format, arguments);
  va_end(arguments);
  if (length >= 0 && static_cast<size_t>(length) < path.size()) return true;
  errno = ENAMETOOLONG;
  return false;
}

inline const char* FileName(const char* absolute_path) {
  return std::strrchr(absolute_path, '/') + 1;
}

// Makes the text safe in a file name: all but ASCII letters, digits, '-' and '.' becomes '_'.
inline void MakeFileName(char* text) {
  for (; *text != '\0'; ++text) {
    const char lower = static_cast<char>(*text | 0x20);
    const bool plain = (lower >= 'a' && lower <= 'z') || (*text >= '0' && *text <= '9');
    if (!plain && *text != '-' && *text != '.') *text = '_';
  }
}

using HostName = std::array<char, 80>;

// This host's name, made safe for file names.
inline HostName ThisHost() {
  HostName host{};
  gethostname(host.data(), host.size() - 1);
  MakeFileName(host.data());
  return host;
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

// Records the exit status of the run's command in the name of an empty file. The command may be a
// script that allocates nothing, and so has no trace to hold its status. A caller can skip this if
// the status is 0 and the run's first traced program already has it.
inline void NoteCommandsStatus(const char* run, int status) {
  PathBuffer path{};
  if (!FormatPath(path, "%s/%s%d", run, kExitStatusPrefix, status)) return;
  const int file = open(path.data(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (file >= 0) close(file);
}

// Creates a folder where other users can write too, such as in /tmp. It fails unless the result is
// a real folder that this user owns.
inline bool CreateOwnFolderInSharedParent(PathBuffer& folder) {
  struct stat status{};
  if (!CreateRunFolder(folder) || lstat(folder.data(), &status) != 0) return false;
  errno = EACCES;
  return S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

// Whether an errno means that a folder is full or not writable, as opposed to mistyped.
inline bool IsStorageFault(int cause) {
  return cause == ENOSPC || cause == EDQUOT || cause == EROFS || cause == EACCES || cause == EPERM;
}

// Names a run under /tmp to use when `run` cannot be written, and creates its parent folder.
inline bool NameSpareRun(PathBuffer& spare, const char* run) {
  return FormatPath(spare, "%s/%s-%u", kTemporaryFolder, kDefaultOut, geteuid()) &&
         CreateOwnFolderInSharedParent(spare) &&
         FormatPath(spare, "%s/%s-%u/%s", kTemporaryFolder, kDefaultOut, geteuid(), FileName(run));
}

// True only for the first process of a run that has trouble with storage, so that there is one
// warning and not hundreds. It marks the run with the folder's sticky bit, which works on a full
// disk.
inline bool IsFirstToWarn(const char* run) {
  const int folder = open(run, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return true;
  struct stat status{};
  const bool raced = flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  const bool first = !raced && fstat(folder, &status) == 0 && (status.st_mode & S_ISVTX) == 0;
  if (first) fchmod(folder, status.st_mode | S_ISVTX);
  close(folder);
  return first;
}

}  // namespace vramtrace::protocol

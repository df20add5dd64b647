// Chooses the folder in which a host keeps the rings of a run. A process takes the first of these
// places that works:
//
//   CHOSEN/vramtrace-RUN-INODE-HOST/     under VRAMTRACE_RING_DIR
//   DIR/RUN/rings-HOST/                  unless its file system is unfit
//   /tmp/vramtrace-RUN-INODE-HOST/       likewise
//   /dev/shm/vramtrace-RUN-INODE-HOST/
//
// If the folder is outside the run, the run has a link to it, rings-HOST.PLACE. Each folder holds:
//
//   STEM.process                         a process's page
//   STEM.N.ring                          its rings, numbered from 0
//
// The collector of a folder holds an exclusive flock on it, and removes the folder when it exits. A
// process creates its page before it tries that lock, so either the running collector sees the
// page, or the process gets the lock and starts another.
#pragma once

#include <cinttypes>

#include "host/file_system.h"
#include "host/run_folder.h"

namespace vramtrace::protocol {

inline constexpr const char* kPageSuffix = ".process";
inline constexpr const char* kRingSuffix = ".ring";
inline constexpr const char* kRingFolderPrefix = "rings-";

// A collector inherits the locked folder under this descriptor.
inline constexpr int kCollectorLockDescriptor = 3;

enum class RingPlace { kChosen, kRun, kTemporary, kMemory };
inline constexpr std::array kRingPlaces = {RingPlace::kChosen, RingPlace::kRun,
                                           RingPlace::kTemporary, RingPlace::kMemory};

struct RingFolder {
  PathBuffer path;
  PathBuffer link;  // The run's link to the folder, or `path` itself if the folder is in the run.
};

inline bool FormatRingPath(PathBuffer& path, const char* folder, const char* stem, uint64_t ring) {
  return FormatPath(path, "%s/%s.%" PRIu64 "%s", folder, stem, ring, kRingSuffix);
}

// Fills in the folder's paths for one place. Returns false if that place is unfit or was not set.
// `chosen` is the value of VRAMTRACE_RING_DIR, or null.
inline bool NameRingFolder(RingFolder& folder, RingPlace place, const char* run,
                           const char* chosen) {
  const HostName host = ThisHost();
  if (place == RingPlace::kRun) {
    return !IsUnfitForRings(run) &&
           FormatPath(folder.path, "%s/%s%s", run, kRingFolderPrefix, host.data()) &&
           FormatPath(folder.link, "%s", folder.path.data());
  }
  const char* parent = place == RingPlace::kTemporary ? kTemporaryFolder : "/dev/shm";
  if (place == RingPlace::kTemporary && IsUnfitForRings(parent)) return false;
  if (place == RingPlace::kChosen) parent = chosen;
  // Runs in different output folders can share a job's name, so the name includes the run's inode.
  struct stat status{};
  return parent != nullptr && stat(run, &status) == 0 &&
         FormatPath(folder.path, "%s/vramtrace-%s-%" PRIx64 "-%s", parent, FileName(run),
                    static_cast<uint64_t>(status.st_ino), host.data()) &&
         FormatPath(folder.link, "%s/%s%s.%d", run, kRingFolderPrefix, host.data(),
                    static_cast<int>(place));
}

inline bool CreateRingFolder(RingFolder& folder) {
  if (std::strcmp(folder.path.data(), folder.link.data()) == 0) {
    return mkdir(folder.path.data(), 0700) == 0 || errno == EEXIST;
  }
  if (!CreateOwnFolderInSharedParent(folder.path)) return false;
  // The link may fail on a full disk. That is no error, as readers on this host find the folder
  // without it.
  [[maybe_unused]] const int linked = symlink(folder.path.data(), folder.link.data());
  return true;
}

// Removes an empty ring folder and its link. The caller must hold the folder's lock.
inline bool RemoveRingFolder(const char* path, const char* link) {
  if (rmdir(path) != 0) return false;
  // A new process may have just made the folder again, and failed to link it because the old link
  // was still there. Then the link is put back.
  if (std::strcmp(path, link) != 0 && unlink(link) == 0 && access(path, F_OK) == 0) {
    [[maybe_unused]] const int linked = symlink(path, link);
  }
  return true;
}

}  // namespace vramtrace::protocol

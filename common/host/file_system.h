// Tells how much room a file system has, and whether it is fit to hold rings. Two kinds are not. On
// a network file system, shared mappings stall, and other hosts see stale data in them. On a
// copy-on-write one, even reserved blocks are written anew, so a full disk would raise SIGBUS in
// the program.
#pragma once

#include <sys/statvfs.h>

#include <cstdint>

namespace vramtrace::protocol {

// Returns UINT64_MAX if the file system has no limit, or reports none.
inline uint64_t FreeBytes(const char* path) {
  struct statvfs info{};
  if (statvfs(path, &info) != 0 || info.f_blocks == 0) return UINT64_MAX;
  return uint64_t{info.f_bavail} * info.f_frsize;
}

}  // namespace vramtrace::protocol

#ifdef __APPLE__
#include <sys/mount.h>

namespace vramtrace::protocol {

// APFS copies on write too, but it is accepted, since a Mac has no other local file system.
inline bool IsUnfitForRings(const char* path) {
  struct statfs info{};
  return statfs(path, &info) == 0 && (info.f_flags & MNT_LOCAL) == 0;
}

}  // namespace vramtrace::protocol

#else
#include <sys/vfs.h>

#include <algorithm>
#include <array>

namespace vramtrace::protocol {

inline bool IsUnfitForRings(const char* path) {
  constexpr std::array<uint32_t, 15> kTypes = {
      0x6969,      // NFS
      0x0bd00bd0,  // Lustre
      0x47504653,  // GPFS
      0x19830326,  // BeeGFS
      0x00c36400,  // Ceph
      0x18031977,  // Weka
      0xaad7aaea,  // Panasas
      0xff534d42,  // CIFS
      0xfe534d42,  // SMB2
      0x01021997,  // 9p, which includes Windows drives under WSL 2
      0x65735546,  // FUSE
      0x9123683e,  // btrfs
      0x2fc12fc1,  // ZFS
      0xca451a4e,  // bcachefs
      0x3434,      // NILFS
  };
  struct statfs info{};
  return statfs(path, &info) == 0 && std::find(kTypes.begin(), kTypes.end(),
                                               static_cast<uint32_t>(info.f_type)) != kTypes.end();
}

}  // namespace vramtrace::protocol

#endif

#pragma once

#include <cstdint>
#include <optional>

#include "base/file.h"

namespace vramtrace {

// Tells what is at a path now from what was there before. Times are in Unix microseconds.
struct FileVersion {
  // Nothing unless the path is absolute and leads to a regular file. Only those may be opened:
  // opening a pipe or a device can block, or act.
  static std::optional<FileVersion> Of(const Path& path);

  bool operator==(const FileVersion&) const = default;

  uint64_t inode = 0;
  uint64_t bytes = 0;
  int64_t written_us = 0;  // Copies can keep it, so it says how old the contents are.
  int64_t changed_us = 0;  // When the file, or a link on the way to it, was last written or moved.
};

}  // namespace vramtrace

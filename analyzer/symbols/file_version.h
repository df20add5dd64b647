// Identifies the contents of a file by its metadata, to find out whether it has changed since the
// program ran. Times are in Unix microseconds.
#pragma once

#include <cstdint>
#include <optional>

#include "base/file.h"

namespace vramtrace {

struct FileVersion {
  // Empty unless the path is absolute and leads to a regular file. Callers must open no other kind,
  // since opening a pipe or a device can block or have side effects.
  static std::optional<FileVersion> Of(const Path& path);

  bool operator==(const FileVersion&) const = default;

  uint64_t inode = 0;
  uint64_t bytes = 0;
  int64_t written_us = 0;  // The mtime. Copying can preserve it, so it dates the contents.
  int64_t changed_us = 0;  // When the file, or a link on the way to it, was last written or moved.
};

}  // namespace vramtrace

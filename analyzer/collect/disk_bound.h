// How large a run's folder may be, and which of its files this collector may shorten for that. The
// collector's threads share it.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace vramtrace {

class DiskBound {
 public:
  struct Files {
    uint64_t total_bytes = 0;
    // Those that may be shortened, largest first. None is far smaller than the largest of all.
    std::vector<std::pair<uint64_t, Path>> large;
  };

  // `most_bytes` is lowered to a share of the free disk.
  DiskBound(Path run, uint64_t most_bytes);

  // The logs have a quarter, and the traces the rest.
  uint64_t bytes() const { return bytes_; }
  uint64_t log_bytes() const { return bytes_ / 4; }
  uint64_t trace_bytes() const { return bytes_ - log_bytes(); }

  // Another host's collector may be writing its own traces and logs, so those are left to it.
  void Own(const Path& trace);

  // Lists the folder, and looks again at the free disk.
  Files Measure(std::string_view suffix);

 private:
  bool Owns(const Path& file);

  const Path run_;
  const uint64_t most_bytes_;
  std::atomic<uint64_t> bytes_;
  std::mutex mutex_;
  std::set<std::string> own_stems_;
};

}  // namespace vramtrace

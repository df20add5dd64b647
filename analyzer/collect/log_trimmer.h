// Keeps a run's logs within their share of its bound, by cutting the middle out of the largest.
#pragma once

#include <cstdint>

#include "collect/disk_bound.h"

namespace vramtrace {

class LogTrimmer {
 public:
  explicit LogTrimmer(DiskBound& bound) : bound_(bound) {}

  // Call it before so many bytes are appended to a log.
  void MakeRoom(uint64_t bytes);

 private:
  DiskBound& bound_;
  uint64_t room_ = 0;  // So much may be written before the folder is measured again.
};

}  // namespace vramtrace

// Drops a trace's oldest events. It copies the rest to a new file, which then takes the trace's
// name. So the trace is whole at every moment, and whoever has it open can read on.
#pragma once

#include <cstdint>
#include <memory>

#include "base/file.h"

namespace vramtrace {

class ThinnedCopy {
 public:
  // Keeps at most half of the file if it can, and at least two sound checkpoints with all that they
  // lack. Null if too little would go, or the disk has no room for the copy.
  static std::unique_ptr<ThinnedCopy> Begin(const Path& trace);

  // Removes the copy that a killed process has left.
  static void RemoveUnfinished(const Path& trace);

  ThinnedCopy(const ThinnedCopy&) = delete;
  ThinnedCopy& operator=(const ThinnedCopy&) = delete;
  ~ThinnedCopy() { RemoveUnfinished(trace()); }

  // Copies a piece. Returns whether that was the last, and the copy is now the trace. The trace may
  // grow between two calls, but not during one.
  bool Step();

  const Path& trace() const { return original_.path(); }
  uint64_t dropped_bytes() const { return dropped_bytes_; }  // By this and by earlier thinnings.
  File TakeFile() { return std::move(copy_); }               // Open for appending.

 private:
  explicit ThinnedCopy(File original);

  File original_;
  File copy_;
  uint64_t position_ = 0;  // In the original.
  uint64_t dropped_bytes_ = 0;
};

}  // namespace vramtrace

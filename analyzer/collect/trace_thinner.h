// Keeps a run's traces within their share of its bound, by thinning the largest, one at a time.
#pragma once

#include <chrono>
#include <map>
#include <memory>

#include "collect/disk_bound.h"
#include "trace/thinned_copy.h"

namespace vramtrace {

class TraceThinner {
 public:
  explicit TraceThinner(DiskBound& bound) : bound_(bound) {}

  void NoteWritten(uint64_t bytes) { unmeasured_bytes_ += bytes; }
  // A trace that is too large can be thinned only as far as its checkpoints go.
  void NoteCheckpoint() { is_due_ = is_due_ || is_over_; }

  // Does a bounded amount of work. Returns a copy that has just taken its trace's place.
  std::unique_ptr<ThinnedCopy> Step();
  bool is_busy() const { return copy_ != nullptr || is_due_; }

 private:
  void BeginIfTooLarge();

  DiskBound& bound_;
  std::unique_ptr<ThinnedCopy> copy_;
  std::map<Path, uint64_t> sizes_when_tried_;  // A job can leave thousands that cannot be thinned.
  uint64_t unmeasured_bytes_ = 0;
  std::chrono::steady_clock::time_point next_measurement_;
  bool is_due_ = false;
  bool is_over_ = false;
  bool has_warned_ = false;
};

}  // namespace vramtrace

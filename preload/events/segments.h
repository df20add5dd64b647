// Tells the memory that an allocator takes for itself from the blocks that it hands out.
#pragma once

#include <optional>
#include <utility>

#include "host/device_name.h"
#include "protocol/records.h"

namespace vramtrace::shim {

// While this is positive, what the thread allocates is flagged as an allocator's segment.
inline constinit thread_local int t_segment_depth = 0;

// The scope of a call into an allocator, which may take segments.
class SegmentScope {
 public:
  enum Failure {
    kIsReported,  // The allocator reports its own failure, if it has no way out.
    kIsFatal,     // It aborts, so the segment's failure must count as the out-of-memory.
  };

  // `allocator` may be null.
  explicit SegmentScope(const void* allocator, Failure failure = kIsReported)
      : outer_(std::exchange(t_innermost_, {allocator, failure})) {
    ++t_segment_depth;
  }
  ~SegmentScope() {
    --t_segment_depth;
    t_innermost_ = outer_;
  }
  SegmentScope(const SegmentScope&) = delete;
  SegmentScope& operator=(const SegmentScope&) = delete;

  // Takes each allocation, and each failure, while t_segment_depth is positive.
  static void Flag(protocol::Event& event);

 private:
  struct Call {
    const void* allocator;
    Failure failure;
  };

  static inline constinit thread_local Call t_innermost_{};

  Call outer_;
};

// Where the allocator last asked for a segment. Learning it this way needs nothing of the
// allocator's layout, and gives the driver's number for the device, not the framework's.
std::optional<protocol::NamedDevice> DeviceOfAllocator(const void* allocator);

}  // namespace vramtrace::shim

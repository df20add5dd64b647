// What one part of a sum held at the sum's peak. The part is copied only when it next changes, so a
// new peak takes constant time. Peaks only rise, so a peak's height identifies it.
#pragma once

#include <cstdint>

namespace vramtrace {

class ShareOfPeak {
 public:
  void BeforeChange(uint64_t part_bytes, uint64_t peak_bytes) {
    if (copied_at_peak_ == peak_bytes) return;
    copied_at_peak_ = peak_bytes;
    copy_ = part_bytes;
  }

  uint64_t Given(uint64_t part_bytes, uint64_t peak_bytes) const {
    return copied_at_peak_ == peak_bytes ? copy_ : part_bytes;
  }

  void Serialize(auto& archive) { archive(copied_at_peak_, copy_); }

 private:
  uint64_t copied_at_peak_ = 0;
  uint64_t copy_ = 0;
};

}  // namespace vramtrace

// Tells a quantity that grows with every step from one that churns, or levels off.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

namespace vramtrace {

// What a line held over some consecutive steps, as far as Growth needs to know it.
struct StepRange {
  static StepRange Of(uint64_t step, uint64_t bytes, uint64_t blocks) {
    return {step, bytes, bytes, blocks, bytes, step, bytes, blocks};
  }

  void Append(const StepRange& next) {
    low_bytes = std::min(low_bytes, next.low_bytes);
    low_blocks = std::min(low_blocks, next.low_blocks);
    if (next.top_bytes > top_bytes) {
      top_bytes = next.top_bytes;
      top_step = next.top_step;
    }
    has_fallen |= next.has_fallen;
    has_fallen |= next.first_bytes < last_bytes;
    last_bytes = next.last_bytes;
    last_blocks = next.last_blocks;
  }

  uint64_t first_step = 0;
  uint64_t first_bytes = 0;
  uint64_t low_bytes = 0;
  uint64_t low_blocks = 0;
  uint64_t top_bytes = 0;
  uint64_t top_step = 0;  // The first step that reached `top_bytes`.
  uint64_t last_bytes = 0;
  uint64_t last_blocks = 0;
  bool has_fallen = false;
};

// The first fifth of the steps is warm-up. The rest are cut in four, and it is growth if each
// part's lowest value is above the one before's, with no sign of slowing, and the top was reached
// near the end. Lowest values ignore whatever comes and goes.
class Growth {
 public:
  explicit Growth(uint64_t steps);

  static uint64_t WarmUpOf(uint64_t steps) { return steps / 5; }

  // Steps count from 0 and never fall, and may be left out. A range belongs where it begins.
  void Add(const StepRange& range);
  void Add(uint64_t step, uint64_t bytes, uint64_t blocks = 0) {
    Add(StepRange::Of(step, bytes, blocks));
  }

  // Empty unless it grows.
  std::optional<uint64_t> BytesPerStep() const;

  // Whether there are ever more blocks, or else never fewer bytes. Sizes that merely vary do
  // neither.
  bool IsSteady() const;

  uint64_t last_bytes() const { return whole_.last_bytes; }
  uint64_t last_blocks() const { return whole_.last_blocks; }

 private:
  struct Part {
    uint64_t first_step = UINT64_MAX;
    uint64_t bytes = UINT64_MAX;
    uint64_t blocks = UINT64_MAX;
  };

  uint64_t steps_;
  uint64_t warm_up_;
  std::array<Part, 4> parts_;
  StepRange whole_;
};

}  // namespace vramtrace

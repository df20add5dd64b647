// Tells a quantity that grows with every step from one that churns, or levels off.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace vramtrace {

// The first fifth of the steps is warm-up. The rest are cut in four, and it is growth if each
// part's lowest value is above the one before's, with no sign of slowing, and the top was reached
// near the end. Lowest values ignore whatever comes and goes.
class Growth {
 public:
  explicit Growth(uint64_t steps);

  // `step` counts from 0 and never falls. Steps may be left out.
  void Add(uint64_t step, uint64_t bytes, uint64_t blocks = 0);

  // Empty unless it grows.
  std::optional<uint64_t> BytesPerStep() const;

  // Whether there are ever more blocks, or else never fewer bytes. Sizes that merely vary do
  // neither.
  bool IsSteady() const;

  uint64_t last_bytes() const { return last_bytes_; }
  uint64_t last_blocks() const { return last_blocks_; }

 private:
  struct Part {
    uint64_t first_step = UINT64_MAX;
    uint64_t bytes = UINT64_MAX;
    uint64_t blocks = UINT64_MAX;
  };

  uint64_t steps_;
  uint64_t warm_up_;
  std::array<Part, 4> parts_;
  uint64_t last_bytes_ = 0;
  uint64_t last_blocks_ = 0;
  uint64_t top_bytes_ = 0;
  uint64_t top_step_ = 0;
  bool has_fallen_ = false;
};

}  // namespace vramtrace

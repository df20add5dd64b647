// Tells memory that is gained turn after turn from memory that was gained for a while, and finds
// the loop that it grows with.
#pragma once

#include <cstdint>
#include <vector>

#include "analysis/loop_chooser.h"

namespace vramtrace {

// When one stack gained memory that stayed.
struct Gains {
  const Loop* own;                 // The stack's.
  std::vector<uint64_t> serials;   // In order.
  Span unknown;                    // The last stretch, in which a gain cannot yet be told.
  uint64_t last_serial;            // Of the last gain, counting the likely ones in that stretch.
  uint64_t fewest = kFewestTurns;  // The number of turns with a gain that shows growth.
  bool are_sampled = false;        // There were more, between these.
};

struct Growth {
  enum Verdict { kNone, kUndecided, kSteady };

  Verdict verdict = kNone;
  const Loop* loop = nullptr;
  bool is_per_epoch = false;   // It grows with a loop around `loop`.
  uint64_t first_serial = 0;   // Of the gain that it begins with. Earlier ones were warm-up.
  uint64_t steps = 0;          // Since it began.
  uint64_t steps_between = 0;  // From that gain to the last of Gains::serials.
};

Growth JudgeGrowth(const Gains& gains, const LoopChooser& loops);

}  // namespace vramtrace

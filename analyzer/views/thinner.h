// Keeps a bounded number of a run's moments, without losing a peak.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace vramtrace {

// A device just after one of its changes.
struct Level {
  uint64_t number = 0;  // Of the change, from 0.
  uint64_t time_us = 0;
  uint64_t bytes = 0;
  uint64_t reserved = 0;
};

// Cuts an axis into equal spans, and doubles their width whenever too many are in use. Of each it
// keeps the highest, the lowest, the most reserved, and the last, which holds until the next span.
class Thinner {
 public:
  explicit Thinner(size_t most_spans) : most_spans_(most_spans) {}

  // `position` never falls.
  void Add(uint64_t position, const Level& level);

  // In the order in which they came.
  std::vector<Level> Kept() const;

 private:
  struct Span {
    uint64_t index;
    Level highest, lowest, most_reserved, last;
  };

  void Append(const Span& span);

  size_t most_spans_;
  int width_bits_ = 0;
  std::vector<Span> spans_;
};

// Sorts by number, and drops repeats.
void PutInOrder(std::vector<Level>& levels);

}  // namespace vramtrace

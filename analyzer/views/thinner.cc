#include "views/thinner.h"

#include <algorithm>
#include <utility>

namespace vramtrace {

void Thinner::Add(uint64_t position, const Level& level) {
  Append({position >> width_bits_, level, level, level, level});
  while (spans_.size() > most_spans_ && width_bits_ < 63) {
    ++width_bits_;
    for (Span& span : std::exchange(spans_, {})) {
      span.index /= 2;
      Append(span);
    }
  }
}

void Thinner::Append(const Span& span) {
  if (spans_.empty() || spans_.back().index != span.index) {
    spans_.push_back(span);
    return;
  }
  Span& open = spans_.back();
  if (span.highest.bytes > open.highest.bytes) open.highest = span.highest;
  if (span.lowest.bytes < open.lowest.bytes) open.lowest = span.lowest;
  if (span.most_reserved.reserved > open.most_reserved.reserved) {
    open.most_reserved = span.most_reserved;
  }
  open.last = span.last;
}

std::vector<Level> Thinner::Kept() const {
  std::vector<Level> levels;
  for (const Span& span : spans_) {
    levels.insert(levels.end(), {span.highest, span.lowest, span.most_reserved, span.last});
  }
  PutInOrder(levels);
  return levels;
}

void PutInOrder(std::vector<Level>& levels) {
  std::sort(levels.begin(), levels.end(),
            [](const Level& a, const Level& b) { return a.number < b.number; });
  levels.erase(std::unique(levels.begin(), levels.end(),
                           [](const Level& a, const Level& b) { return a.number == b.number; }),
               levels.end());
}

}  // namespace vramtrace

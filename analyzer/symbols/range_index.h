// A table of address ranges, which finds the one that holds an address by binary search.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace vramtrace {

// Add every range, then call Sort, and only then Find.
template <typename Value>
class RangeIndex {
 public:
  void Add(uint64_t begin, uint64_t end, Value value) {
    // The linker leaves the code that it discards at address 0.
    if (begin != 0 && begin < end) ranges_.push_back({begin, end, value});
  }

  // Of ranges that begin together, the first added wins.
  void Sort() {
    std::stable_sort(ranges_.begin(), ranges_.end(),
                     [](const Range& a, const Range& b) { return a.begin > b.begin; });
  }

  bool empty() const { return ranges_.empty(); }

  const Value* Find(uint64_t address) const {
    const auto range = std::partition_point(
        ranges_.begin(), ranges_.end(), [address](const Range& r) { return r.begin > address; });
    return range != ranges_.end() && address < range->end ? &range->value : nullptr;
  }

 private:
  struct Range {
    uint64_t begin;
    uint64_t end;
    Value value;
  };

  std::vector<Range> ranges_;
};

}  // namespace vramtrace

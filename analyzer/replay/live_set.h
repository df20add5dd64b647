// An observer that keeps the live blocks, of every role, from the changes that it is given.
#pragma once

#include <unordered_map>
#include <vector>

#include "replay/change.h"

namespace vramtrace {

// Largest first, then oldest first.
std::vector<Block> Sorted(std::vector<Block> blocks);

class LiveSet : public LedgerObserver {
 public:
  void OnChange(const Change& change) override;

  std::vector<Block> Blocks() const;  // Sorted.

 private:
  // A segment and its first block have one address, and the driver's handles can come round again.
  std::unordered_multimap<uint64_t, Block> by_address_;
};

}  // namespace vramtrace

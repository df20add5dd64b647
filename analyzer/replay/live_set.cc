#include "replay/live_set.h"

#include <algorithm>
#include <tuple>

namespace vramtrace {

void LiveSet::OnChange(const Change& change) {
  const Block& block = change.block;
  if (change.kind == Change::kAdded) by_address_.emplace(block.address, block);
  if (change.kind != Change::kRemoved) return;
  const auto identity = [](const Block& b) {
    return std::tie(b.api, b.memory, b.role, b.name, b.site, b.bytes, b.allocated_us);
  };
  const auto [first, last] = by_address_.equal_range(block.address);
  const auto found = std::find_if(
      first, last, [&](const auto& entry) { return identity(entry.second) == identity(block); });
  if (found != last) by_address_.erase(found);
}

std::vector<Block> LiveSet::Blocks() const {
  std::vector<Block> blocks;
  blocks.reserve(by_address_.size());
  for (const auto& [address, block] : by_address_) blocks.push_back(block);
  return Sorted(std::move(blocks));
}

std::vector<Block> Sorted(std::vector<Block> blocks) {
  std::sort(blocks.begin(), blocks.end(), [](const Block& a, const Block& b) {
    return std::tie(b.bytes, a.allocated_us, a.address, a.api) <
           std::tie(a.bytes, b.allocated_us, b.address, b.api);
  });
  return blocks;
}

}  // namespace vramtrace

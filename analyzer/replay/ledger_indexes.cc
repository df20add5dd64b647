// The ledger's look-ups by range and by context, which a hash table by address cannot answer.
#include <cstdint>
#include <tuple>
#include <vector>

#include "replay/ledger.h"

namespace vramtrace {
namespace {

bool CanHoldPool(const Block& block) {
  return block.role == Role::kDirect && block.api != Api::kMetal &&
         (block.memory == Memory::kLinear || block.memory == Memory::kStreamOrdered);
}

}  // namespace

void Ledger::Index(Blocks& space, const Block& block, bool is_live) {
  const auto keep = [&](SizesByAddress& sizes) {
    if (is_live) sizes[block.address] = block.bytes;
    if (!is_live) sizes.erase(block.address);
  };
  if (direct_sizes_ && CanHoldPool(block)) keep(*direct_sizes_);
  if (tensor_sizes_ && &space == &spaces_[kDeviceTensors]) keep(*tensor_sizes_);
  if (pooled_ && block.api == Api::kPool) {
    if (is_live) pooled_->emplace(block.address, block.name);
    if (!is_live) pooled_->erase({block.address, block.name});
  }
  if (!blocks_by_context_ || block.context == 0) return;
  const std::tuple key(block.context, block.address, &space);
  if (is_live) blocks_by_context_->insert(key);
  if (!is_live) blocks_by_context_->erase(key);
}

void Ledger::IndexAll(Space space) {
  for (const auto& [address, block] : spaces_[space]) Index(spaces_[space], block, true);
}

Block* Ledger::DirectBlockAround(uint64_t address) {
  const bool is_new = !direct_sizes_;
  const SizesByAddress& sizes = direct_sizes_ ? *direct_sizes_ : direct_sizes_.emplace();
  if (is_new) IndexAll(kPointers);
  const auto next = sizes.upper_bound(address);
  if (next == sizes.begin()) return nullptr;
  const auto [start, bytes] = *std::prev(next);
  const auto entry = spaces_[kPointers].find(start);
  return address - start < bytes && entry != spaces_[kPointers].end() ? &entry->second : nullptr;
}

std::vector<Block*> Ledger::TensorsIn(uint64_t start, uint64_t bytes) {
  const bool is_new = !tensor_sizes_;
  const SizesByAddress& sizes = tensor_sizes_ ? *tensor_sizes_ : tensor_sizes_.emplace();
  if (is_new) IndexAll(kDeviceTensors);
  auto next = sizes.lower_bound(start);
  if (next != sizes.begin() && start - std::prev(next)->first < std::prev(next)->second) --next;
  std::vector<Block*> tensors;
  for (; next != sizes.end() && (next->first < start || next->first - start < bytes); ++next)
    tensors.push_back(&spaces_[kDeviceTensors].at(next->first));
  return tensors;
}

// The pools' blocks that lie wholly in that range.
std::vector<Block*> Ledger::PooledIn(uint64_t start, uint64_t bytes) {
  const bool is_new = !pooled_;
  auto& index = pooled_ ? *pooled_ : pooled_.emplace();
  for (auto pool = pools_.begin(); is_new && pool != pools_.end(); ++pool) {
    for (const auto& [address, block] : pool->second) index.emplace(address, pool->first);
  }
  std::vector<Block*> blocks;
  for (auto next = index.lower_bound({start, 0});
       next != index.end() && next->first - start < bytes; ++next) {
    Block& block = pools_.at(next->second).at(next->first);
    if (block.bytes <= bytes - (block.address - start)) blocks.push_back(&block);
  }
  return blocks;
}

// In the order of their addresses.
std::vector<Block> Ledger::BlocksOfContext(const Event& event) {
  const bool is_new = !blocks_by_context_;
  const auto& index = blocks_by_context_ ? *blocks_by_context_ : blocks_by_context_.emplace();
  if (is_new) {
    for (const Space space : {kPointers, kHandles}) IndexAll(space);
  }
  std::vector<Block> blocks;
  for (auto next = index.lower_bound({event.context, 0, nullptr});
       next != index.end() && std::get<0>(*next) == event.context; ++next) {
    const auto& [context, address, space] = *next;
    const Block& block = space->at(address);
    if ((block.api == Api::kHip) == (event.api == Api::kHip)) blocks.push_back(block);
  }
  return blocks;
}

}  // namespace vramtrace

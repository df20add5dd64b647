// The ledger's part for pools: allocators other than PyTorch's, whose blocks lie in segments.
#include "replay/ledger.h"

namespace vramtrace {

// A pool need not say which of the driver's blocks are its segments: its own blocks show that.
void Ledger::AdmitToPool(const Block& block, const CallSite& call) {
  if (call.event.category_plus_one != 0) has_labelled_pools_ = true;
  Block* around = DirectBlockAround(block.address);
  if (around == nullptr) return;
  Index(spaces_[kPointers], *around, false);
  Reclassify(*around, Role::kSegment, call);
  Index(spaces_[kPointers], *around, true);
}

// A pool's block can be another's segment, so what is older than this one lies around it.
[[gnu::noinline]] void Ledger::EndBlocksIn(const Block& segment, const CallSite& call) {
  if (segment.memory == Memory::kArray || segment.api == Api::kMetal) return;
  std::vector<Block> blocks;
  for (const Block* block : PooledIn(segment.address, segment.bytes)) {
    if (block->serial > segment.serial) blocks.push_back(*block);
  }
  const bool may_fail = IsDriver(call.event.api) && call.event.action != Action::kAllocate;
  for (const Block& block : blocks) {
    Blocks& pool = pools_[block.name];
    const auto entry = pool.find(block.address);
    if (entry == pool.end()) continue;
    Remove(pool, entry, call);
    ++ended_[block.name];
    if (may_fail) undos_[call.event.thread].ended.push_back(block);
  }
}

// A pool may report its blocks' frees after it has freed their segment.
bool Ledger::WasEnded(NameId pool) {
  const auto count = ended_.find(pool);
  if (count == ended_.end() || count->second == 0) return false;
  --count->second;
  return true;
}

void Ledger::LabelWeights(const Event& event) {
  for (Block* block : PooledIn(event.address, event.bytes)) {
    block->labels.category = Category::kWeights;
    has_labelled_pools_ = true;
  }
}

// XLA hands out a whole free chunk unless it is twice as large as the request.
void Ledger::DescribePooled(NameId pool, const Shape& shape, const CallSite& call) {
  constexpr uint64_t kSmallestChunk = 256;
  const auto entry = pools_[pool].find(call.event.address);
  if (entry == pools_[pool].end()) return;
  Block described = entry->second;
  if (described.shape != 0 || shape.storage_bytes > described.bytes ||
      described.bytes / 2 > shape.storage_bytes + kSmallestChunk)
    return;
  described.shape = call.event.shape;
  described.requested_bytes = shape.storage_bytes;
  accounts_.Amend(entry->second, described, Change::kDescribed, call);
}

}  // namespace vramtrace

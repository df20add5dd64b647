// The ledger's questions that a table by address cannot answer.
#include "replay/ledger.h"

namespace vramtrace {

void Ledger::Index(const Block& block, bool is_live) {
  const auto keep = [&](std::map<uint64_t, uint64_t>& sizes) {
    if (is_live) sizes[block.address] = block.bytes;
    if (!is_live) sizes.erase(block.address);
  };
  if (direct_sizes_ && CanHoldPool(block)) keep(*direct_sizes_);
  if (tensor_sizes_ && IsDeviceTensor(block)) keep(*tensor_sizes_);
  if (!contexts_blocks_ || block.context == 0) return;
  auto& blocks = *contexts_blocks_;
  const std::tuple key(block.context, block.address, &SpaceOf(block));
  if (is_live) blocks.insert(key);
  if (!is_live) blocks.erase(key);
}

// A few milliseconds in all, which is more than NCCL's maps and a program's resets usually take.
bool Ledger::MayScan(const Blocks& space) {
  constexpr size_t kMostScanned = 1 << 21;
  blocks_scanned_ += space.capacity();
  return blocks_scanned_ <= kMostScanned;
}

bool Ledger::HasTensorsIn(uint64_t start, uint64_t bytes) {
  const auto overlaps = [=](uint64_t address, uint64_t its_bytes) {
    return address - start < bytes || start - address < its_bytes;
  };
  const Blocks& tensors = spaces_[kDeviceTensors];
  if (!tensor_sizes_ && MayScan(tensors)) {
    bool found = false;
    tensors.ForEach([&](const Block& tensor) { found |= overlaps(tensor.address, tensor.bytes); });
    return found;
  }
  if (!tensor_sizes_) {
    tensor_sizes_.emplace();
    tensors.ForEach([this](const Block& tensor) { Index(tensor, true); });
  }
  const auto next = tensor_sizes_->lower_bound(start);
  return (next != tensor_sizes_->end() && overlaps(next->first, next->second)) ||
         (next != tensor_sizes_->begin() &&
          overlaps(std::prev(next)->first, std::prev(next)->second));
}

std::vector<Block> Ledger::BlocksOfContext(const Event& event) {
  std::vector<Block> blocks;
  const auto consider = [&](const Block& block) {
    const bool same_vendor = (block.api == Api::kHip) == (event.api == Api::kHip);
    if (block.context != 0 && block.context == event.context && same_vendor)
      blocks.push_back(block);
  };
  if (!contexts_blocks_ && MayScan(spaces_[kPointers]) && MayScan(spaces_[kHandles])) {
    for (const Space space : {kPointers, kHandles}) spaces_[space].ForEach(consider);
    return blocks;
  }
  if (!contexts_blocks_) {
    contexts_blocks_.emplace();
    for (const Space space : {kPointers, kHandles}) {
      spaces_[space].ForEach([this](const Block& block) { Index(block, true); });
    }
  }
  for (auto next = contexts_blocks_->lower_bound({event.context, 0, nullptr});
       next != contexts_blocks_->end() && std::get<0>(*next) == event.context; ++next) {
    const auto& [context, address, space] = *next;
    if (const auto entry = space->Find(address)) consider(*entry);
  }
  return blocks;
}

}  // namespace vramtrace

// The ledger's part for a late start. The hooks go in first, and then the blocks that exist are
// listed. Other threads go on meanwhile, so a listed block is passed over if the hooks have seen it
// come or go.
#include "replay/ledger.h"

namespace vramtrace {

void Ledger::Adopt(const Event& event, const Origin& origin, const Shape* shape) {
  if (event.action == Action::kBeginAdoption || event.action == Action::kEndAdoption) {
    began_late_ = true;
    is_adopting_ = event.action == Action::kBeginAdoption;
    gone_while_adopting_.clear();
  }
  if (event.action != Action::kAllocate || !is_adopting()) return;
  const CallSite call{event, origin.site};
  Block block = Block::Of(event, origin, shape);
  block.is_adopted = true;
  if (block.memory == Memory::kPhysical) return AdoptMapping(block, call);
  Blocks& space = SpaceOf(block);
  if (!gone_while_adopting_.contains({&space, block.address, 0})) Add(space, block, call);
}

[[gnu::noinline]] void Ledger::NoteGone(const Blocks* space, uint64_t address, uint64_t bytes) {
  gone_while_adopting_.emplace(space, address, bytes);
}

// Its real handle is not known. It gets one that is released at once, so the unmap frees it.
void Ledger::AdoptMapping(Block block, const CallSite& call) {
  const uint64_t start = block.address;
  if (virtual_memory_.MappedBytes(start, block.bytes) != 0) return;
  for (const auto& [space, address, bytes] : gone_while_adopting_) {
    if (space != nullptr) break;
    if (start - address < bytes) return;
  }
  Event event = call.event;
  block.address = event.object = ~start;
  virtual_memory_.Create(block, call);
  virtual_memory_.Map({event, call.site});
  event.address = block.address;
  virtual_memory_.Release({event, call.site});
}

}  // namespace vramtrace

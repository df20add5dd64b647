// The ledger's part for memory that the program maps itself. An allocator can give up the memory
// under its tensors, and map more there later, as vLLM does to sleep and wake.
#include "replay/ledger.h"

namespace vramtrace {

// While tensors are asleep, new memory is probably for them. Were it taken for a direct block until
// it is mapped, it would count twice towards the peak.
[[gnu::noinline]] void Ledger::CreatePhysical(Block block, const CallSite& call) {
  undecided_handles_.erase(block.address);
  if (block.role == Role::kDirect && tensors_asleep_ > 0) {
    block.role = Role::kSegment;
    undecided_handles_.insert(block.address);
  }
  if (!virtual_memory_.Create(block, call)) ++anomalies_.unseen_frees;
}

void Ledger::Map(const CallSite& call) {
  const Event& event = call.event;
  Block* physical = virtual_memory_.Map(call);
  if (physical != nullptr &&
      (undecided_handles_.erase(physical->address) != 0 || physical->role == Role::kDirect)) {
    const Role role =
        TensorsIn(event.address, event.bytes).empty() ? Role::kDirect : Role::kSegment;
    if (role != physical->role) Reclassify(*physical, role, call);
  }
  WakeTensors(event.address, event.bytes, call);
}

// The tensors go first, so that what is in use never exceeds what is reserved.
void Ledger::Unmap(const CallSite& call) {
  if (is_adopting()) NoteGone(nullptr, call.event.address, call.event.bytes);
  for (Block* tensor : TensorsIn(call.event.address, call.event.bytes)) {
    if (tensor->role != Role::kTensor && tensor->role != Role::kWorkspace) continue;
    if (virtual_memory_.MappedBytes(tensor->address, tensor->bytes) == 0) continue;
    Reclassify(*tensor, Role::kAsleep, call);
    ++tensors_asleep_;
  }
  NewUndo(call.event, Undo::kVirtualMemory).virtual_memory = virtual_memory_.Unmap(call);
}

void Ledger::WakeTensors(uint64_t start, uint64_t bytes, const CallSite& call) {
  if (tensors_asleep_ == 0) return;
  for (Block* tensor : TensorsIn(start, bytes)) {
    if (tensor->role != Role::kAsleep ||
        virtual_memory_.MappedBytes(tensor->address, tensor->bytes) < tensor->bytes)
      continue;
    Reclassify(*tensor, Role::kTensor, call);
    --tensors_asleep_;
  }
}

}  // namespace vramtrace

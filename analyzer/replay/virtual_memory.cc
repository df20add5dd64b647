#include "replay/virtual_memory.h"

namespace vramtrace {

bool VirtualMemory::Create(const Block& block, const CallSite& call) {
  const auto held = handles_.find(block.address);
  const bool is_new = held == handles_.end();
  if (!is_new && block.role == Role::kImported) {
    ++held->second->references;
    return true;
  }
  if (!is_new) {
    held->second->references = 0;
    Settle(held->second, call);
  }
  const Shared physical = std::make_shared<Physical>(Physical{.block = block});
  Hold(physical, block.address);
  Settle(physical, call);
  return is_new;
}

void VirtualMemory::Retain(const CallSite& call) {
  auto mapping = mappings_.upper_bound(call.event.address);
  if (mapping == mappings_.begin()) return;
  const auto& [start, mapped] = *--mapping;
  if (call.event.address - start < mapped.first) Hold(mapped.second, call.event.object);
}

Block* VirtualMemory::Map(const CallSite& call) {
  const Event& event = call.event;
  const auto held = handles_.find(event.object);
  if (held == handles_.end()) return nullptr;
  const Shared physical = held->second;
  Unmap(call);  // The range was free, so any mapping that we still know there is gone.
  mappings_[event.address] = {event.bytes, physical};
  ++physical->mappings;
  // An import comes without a size.
  Block& block = physical->block;
  if (block.role == Role::kImported && !physical->counted) {
    block.bytes = block.requested_bytes = event.offset + event.bytes;
  }
  Settle(physical, call);
  return physical->counted ? &block : nullptr;
}

VirtualMemory::Undo VirtualMemory::Release(const CallSite& call) {
  const auto held = handles_.find(call.event.address);
  if (held == handles_.end()) return {};
  Shared physical = held->second;
  if (--physical->references == 0) handles_.erase(held);
  Settle(physical, call);
  return {std::move(physical), {}};
}

VirtualMemory::Undo VirtualMemory::Unmap(const CallSite& call) {
  const Event& event = call.event;
  Undo undo;
  for (auto next = mappings_.lower_bound(event.address);
       next != mappings_.end() && next->first - event.address < event.bytes;) {
    const Shared physical = next->second.second;
    undo.unmapped.insert(mappings_.extract(next++));
    --physical->mappings;
    Settle(physical, call);
  }
  return undo;
}

void VirtualMemory::Restore(const Undo& undo, const CallSite& call) {
  if (undo.released != nullptr) {
    Hold(undo.released, call.event.address);
    Settle(undo.released, call);
  }
  for (const auto& [start, mapped] : undo.unmapped) {
    if (!mappings_.try_emplace(start, mapped).second) continue;
    ++mapped.second->mappings;
    Settle(mapped.second, call);
  }
}

uint64_t VirtualMemory::MappedBytes(uint64_t start, uint64_t bytes) const {
  auto next = mappings_.upper_bound(start);
  if (next != mappings_.begin()) --next;
  uint64_t mapped = 0;
  for (; next != mappings_.end() && next->first < start + bytes; ++next) {
    const uint64_t end = std::min(next->first + next->second.first, start + bytes);
    mapped += end - std::min(end, std::max(next->first, start));
  }
  return mapped;
}

void VirtualMemory::Hold(const Shared& physical, uint64_t handle) {
  handles_[handle] = physical;
  ++physical->references;
}

// A handle without bytes stands for memory that is counted elsewhere, or whose size is yet to come.
void VirtualMemory::Settle(const Shared& shared, const CallSite& call) {
  Physical& physical = *shared;
  const bool alive = physical.references + physical.mappings > 0 && physical.block.bytes > 0;
  if (alive == physical.counted) return;
  physical.counted = alive;
  if (alive) {
    counted_.insert(shared);
  } else {
    counted_.erase(shared);
  }
  alive ? accounts_.Add(physical.block, call) : accounts_.Remove(physical.block, call);
}

}  // namespace vramtrace

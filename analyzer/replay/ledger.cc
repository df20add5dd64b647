#include "replay/ledger.h"

#include <algorithm>

namespace vramtrace {
namespace {

// PyTorch hands out a whole free block if splitting it would leave no more than this.
constexpr uint64_t kLargestRounding = (uint64_t{1} << 20) + 512;

// Plans that are appended to each other in turn would double without end.
constexpr uint64_t kCopiesOfEachStep = 16;
constexpr uint64_t kSpareSteps = 1024;

bool CanHoldPool(const Block& block) {
  return block.role == Role::kDirect && block.api != Api::kMetal &&
         (block.memory == Memory::kLinear || block.memory == Memory::kStreamOrdered);
}

}  // namespace

void Ledger::Apply(const Event& event, const Origin& origin, const Shape* shape) {
  const Cause cause{event, origin.site};
  accounts_.SeeThread(event.thread);
  switch (event.action) {
    case Action::kAllocate:
      return Allocate(Block::Of(event, origin, shape), origin, cause);
    case Action::kAllocateFailed:
      return accounts_.Post(Change::kFailed, Block::Of(event, origin, shape), cause);
    case Action::kFree:
      return Free(origin.name, cause);
    case Action::kFreeFailed:
      return CancelFree(cause);
    case Action::kDescribe:
      if (shape != nullptr) Describe(*shape, cause);
      return;
    case Action::kDestroyContext:
      // A runtime lets go of its context as the process exits. What was never freed stays so.
      if (!origin.lets_go_at_exit) DestroyContext(cause);
      return;
    case Action::kMap:
      return Map(cause);
    case Action::kUnmap:
      NewUndo(event).virtual_memory = virtual_memory_.Unmap(cause);
      return;
    case Action::kRetain:
      return virtual_memory_.Retain(cause);
    case Action::kPlanAllocate:
      return Plan(event.object, {event.address, Block::Of(event, origin, shape)});
    case Action::kPlanFree:
      return Plan(event.object, {event.address, std::nullopt});
    case Action::kAppendPlan:
      return AppendPlan(event);
    case Action::kClearPlan:
      return ClearPlan(event.object);
    case Action::kLaunch:
      return Launch(cause);
    case Action::kSample:
      return accounts_.Sample({event.time_us, event.device_kind, event.device_index,
                               SampleReach::kInStep, event.bytes, event.bytes, event.object});
    default:
      return;
  }
}

// A segment and its first block share an address. A free can come while another device is current,
// so the device is no part of the key.
Ledger::Blocks& Ledger::SpaceOf(Api api, Memory memory, DeviceKind device, NameId name) {
  if (api == Api::kPool) return pools_[name];
  if (api == Api::kMetal || api == Api::kMetalHeap || memory == Memory::kArray) {
    return spaces_[kHandles];
  }
  if (IsDriver(api)) return spaces_[kPointers];
  return spaces_[device == DeviceKind::kCpu ? kCpuTensors : kDeviceTensors];
}

Ledger::Blocks& Ledger::SpaceOf(const Block& block) {
  return SpaceOf(block.api, block.memory, block.device.kind, block.name);
}

Ledger::Undo& Ledger::NewUndo(const Event& event) {
  Undo& undo = undos_[event.thread];
  undo.address = event.address;
  undo.unknown = false;
  undo.blocks.clear();
  undo.virtual_memory = {};
  return undo;
}

void Ledger::Allocate(Block block, const Origin& origin, const Cause& cause) {
  if (origin.takes_arenas && block.device.is_gpu()) accounts_.NoteArena(block);
  if (block.memory == Memory::kPhysical) {
    if (!virtual_memory_.Create(block, cause)) ++oddities_.unseen_frees;
    return;
  }
  if (block.api == Api::kPool) AdoptSegmentAround(block.address, cause);
  Blocks& space = SpaceOf(block);
  if (const auto entry = space.find(block.address); entry != space.end()) {
    if (block.memory == Memory::kCounted && entry->second.memory == Memory::kCounted) {
      ++entry->second.extra_opens;
      return;
    }
    ++oddities_.unseen_frees;
    Remove(space, entry, cause);
  }
  if (block.memory == Memory::kOverlay) block.bytes = block.own_bytes = overlays_.Add(cause.event);
  Add(block, cause);
}

void Ledger::Add(const Block& block, const Cause& cause) {
  if (!SpaceOf(block).try_emplace(block.address, block).second) return;
  if (direct_sizes_ && CanHoldPool(block)) (*direct_sizes_)[block.address] = block.bytes;
  accounts_.Post(Change::kAdded, block, cause);
}

void Ledger::Remove(Blocks& space, Blocks::iterator entry, const Cause& cause) {
  const Block block = entry->second;
  space.erase(entry);
  if (direct_sizes_ && CanHoldPool(block)) direct_sizes_->erase(block.address);
  accounts_.Post(Change::kRemoved, block, cause);
  if (block.memory != Memory::kOverlay) return;
  for (const auto& [address, bytes] : overlays_.Remove(block.address)) {
    const auto heir = space.find(address);
    if (heir == space.end()) continue;
    Block grown = heir->second;
    grown.own_bytes = grown.bytes += bytes;
    accounts_.Amend(heir->second, grown, cause);
  }
}

void Ledger::Free(NameId name, const Cause& cause) {
  const Event& event = cause.event;
  Undo* undo = IsDriver(event.api) ? &NewUndo(event) : nullptr;
  if (undo != nullptr && event.memory == Memory::kPhysical) {
    undo->virtual_memory = virtual_memory_.Release(cause);
    undo->unknown = undo->virtual_memory.released == nullptr;
    if (undo->unknown) ++oddities_.unknown_frees;
    return;
  }
  Blocks& space = SpaceOf(event.api, event.memory, event.device_kind, name);
  const auto entry = space.find(event.address);
  const bool known = entry != space.end();
  // While PyTorch's profiler runs, it reports each CPU block's free just as it would a mapping's.
  if (event.api == Api::kTorchMapping && (!known || entry->second.api != event.api)) return;
  if (!known) {
    if (undo != nullptr) undo->unknown = true;
    ++oddities_.unknown_frees;
    return;
  }
  if (undo != nullptr) undo->blocks.push_back(entry->second);
  if (entry->second.extra_opens > 0) {
    --entry->second.extra_opens;
  } else {
    Remove(space, entry, cause);
  }
}

void Ledger::DestroyContext(const Cause& cause) {
  const Event& event = cause.event;
  std::vector<Block>& blocks = NewUndo(event).blocks;
  for (const Space space : {kPointers, kHandles}) {
    for (const auto& [address, block] : spaces_[space]) {
      const bool same_vendor = (block.api == Api::kHip) == (event.api == Api::kHip);
      if (block.context != 0 && block.context == event.context && same_vendor) {
        blocks.push_back(block);
      }
    }
  }
  // A hash table's order would make two logs of one trace differ.
  std::sort(blocks.begin(), blocks.end(),
            [](const Block& a, const Block& b) { return a.address < b.address; });
  for (const Block& block : blocks)
    Remove(SpaceOf(block), SpaceOf(block).find(block.address), cause);
}

void Ledger::CancelFree(const Cause& cause) {
  ++oddities_.failed_frees;
  auto last = undos_.extract(cause.event.thread);
  if (last.empty() || last.mapped().address != cause.event.address) return;
  Undo& undo = last.mapped();
  if (undo.unknown) --oddities_.unknown_frees;
  virtual_memory_.Restore(std::move(undo.virtual_memory), cause);
  for (const Block& block : undo.blocks) {
    const auto still_open = SpaceOf(block).find(block.address);
    if (block.extra_opens > 0 && still_open != SpaceOf(block).end()) {
      ++still_open->second.extra_opens;
    } else if (block.memory != Memory::kOverlay) {
      Add(block, cause);
    }
  }
}

// A tensor that was made on a bare storage, as by torch.load, tells what that storage is.
void Ledger::Describe(const Shape& shape, const Cause& cause) {
  for (const Space space : {kCpuTensors, kDeviceTensors, kPointers}) {
    const auto entry = spaces_[space].find(cause.event.address);
    if (entry == spaces_[space].end()) continue;
    Block described = entry->second;
    const uint64_t rounding = space == kDeviceTensors ? kLargestRounding : 1;
    const bool fills =
        shape.storage_bytes <= described.bytes && described.bytes - shape.storage_bytes < rounding;
    if (described.role != Role::kTensor || described.shape != 0 || !fills) return;
    described.shape = cause.event.shape;
    described.own_bytes = shape.storage_bytes;
    return accounts_.Amend(entry->second, described, cause);
  }
}

// A pool need not have said which blocks are its segments.
void Ledger::AdoptSegmentAround(uint64_t address, const Cause& cause) {
  if (!direct_sizes_) {
    direct_sizes_.emplace();
    for (const auto& [start, block] : spaces_[kPointers]) {
      if (CanHoldPool(block)) (*direct_sizes_)[start] = block.bytes;
    }
  }
  auto around = direct_sizes_->upper_bound(address);
  if (around == direct_sizes_->begin()) return;
  const auto [start, bytes] = *--around;
  const auto entry = spaces_[kPointers].find(start);
  if (address - start >= bytes || entry == spaces_[kPointers].end()) return;
  direct_sizes_->erase(around);
  MakeSegment(entry->second, cause);
}

// An allocator can give up the memory under its tensors, and have the program map more there later,
// as vLLM does to sleep and wake.
void Ledger::Map(const Cause& cause) {
  Block* physical = virtual_memory_.Map(cause);
  if (physical == nullptr || physical->role != Role::kDirect) return;
  const Blocks& tensors = spaces_[kDeviceTensors];
  const uint64_t start = cause.event.address;
  const bool holds_tensors = std::any_of(tensors.begin(), tensors.end(), [&](const auto& entry) {
    return entry.first - start < cause.event.bytes || start - entry.first < entry.second.bytes;
  });
  if (holds_tensors) MakeSegment(*physical, cause);
}

void Ledger::MakeSegment(Block& block, const Cause& cause) {
  Block segment = block;
  segment.role = Role::kSegment;
  accounts_.Amend(block, segment, cause);
}

void Ledger::Plan(uint64_t graph, const PlanStep& step) {
  plans_[graph].push_back(step);
  ++steps_recorded_;
  ++steps_held_;
}

void Ledger::ClearPlan(uint64_t graph) {
  if (const auto plan = plans_.extract(graph)) steps_held_ -= plan.mapped().size();
}

void Ledger::AppendPlan(const Event& event) {
  const auto source = plans_.find(event.address);
  if (source == plans_.end() || event.address == event.object) return;
  if (steps_held_ + source->second.size() > kCopiesOfEachStep * steps_recorded_ + kSpareSteps) {
    ++oddities_.plans_dropped;
    return;
  }
  const std::vector<PlanStep> steps = source->second;
  steps_held_ += steps.size();
  std::vector<PlanStep>& plan = plans_[event.object];
  plan.insert(plan.end(), steps.begin(), steps.end());
}

void Ledger::Launch(const Cause& cause) {
  const auto plan = plans_.find(cause.event.object);
  if (plan == plans_.end()) return;
  Blocks& space = spaces_[kPointers];
  const auto free = [&](uint64_t address) {
    const auto entry = space.find(address);
    const bool live = entry != space.end();
    if (live) Remove(space, entry, cause);
    return live;
  };
  // A launch succeeds over what the last one left only if the graph frees that first.
  for (const PlanStep& step : plan->second) {
    if (step.allocates) free(step.address);
  }
  for (const PlanStep& step : plan->second) {
    if (step.allocates) {
      Block block = *step.allocates;
      block.stream = cause.event.stream;
      block.born_us = cause.event.time_us;
      Add(block, cause);
    } else if (!free(step.address)) {
      ++oddities_.unknown_frees;
    }
  }
}

}  // namespace vramtrace

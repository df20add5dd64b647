#include "replay/ledger.h"

#include <algorithm>

namespace vramtrace {
namespace {

// PyTorch hands out a whole free block if splitting it would leave no more than this.
constexpr uint64_t kLargestRounding = (uint64_t{1} << 20) + 512;

// Plans that are appended to each other in turn would double without end.
constexpr uint64_t kCopiesOfEachStep = 16;
constexpr uint64_t kSpareSteps = 1024;

}  // namespace

void Ledger::Apply(const Event& event, const Origin& origin, const Shape* shape) {
  accounts_.SeeThread(event.thread);
  Dispatch(event, origin, shape);
  accounts_.Flush();
}

size_t Ledger::ForEachBlock(const std::function<void(const Block&)>& visit) const {
  size_t work = virtual_memory_.ForEachBlock(visit);
  const auto walk = [&](const Blocks& space) {
    space.ForEach(visit);
    work += space.capacity();
  };
  for (const Blocks& space : spaces_) walk(space);
  for (const auto& [name, pool] : pools_) walk(pool);
  return work;
}

[[gnu::noinline]] void Ledger::Dispatch(const Event& event, const Origin& origin,
                                        const Shape* shape) {
  const Cause cause{event, origin.site};
  switch (event.action) {
    case Action::kAllocate:
      return Allocate(origin, shape, cause);
    case Action::kFree:
      if (event.memory == Memory::kPhysical && IsDriver(event.api)) return Release(cause);
      return Free(origin, cause);
    case Action::kAllocateFailed:
      return accounts_.Fail(Block::Of(event, origin, shape), cause);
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
      NewUndo(event, Undo::kVirtualMemory).virtual_memory = virtual_memory_.Unmap(cause);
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

Ledger::Undo& Ledger::NewUndo(const Event& event, Undo::Kind kind) {
  return undos_[event.thread] = {event.address, kind, {}, {}, {}};
}

void Ledger::Allocate(const Origin& origin, const Shape* shape, const Cause& cause) {
  Block block = Block::Of(cause.event, origin, shape);
  if (origin.takes_arenas && block.device.is_gpu()) accounts_.NoteArena(block);
  if (block.memory == Memory::kPhysical) {
    if (!virtual_memory_.Create(block, cause)) ++oddities_.unseen_frees;
    return;
  }
  if (block.api == Api::kPool) AdoptSegmentAround(block.address, cause);
  Blocks& space = SpaceOf(block);
  if (const auto entry = space.Find(block.address)) {
    if (block.memory == Memory::kCounted && entry->memory == Memory::kCounted) {
      ++entry->extra_opens;
      return;
    }
    ++oddities_.unseen_frees;
    Remove(space, entry, cause);
  }
  if (block.memory == Memory::kOverlay) block.bytes = block.own_bytes = overlays_.Add(cause.event);
  Add(space, block, cause);
}

// Its address must be free.
void Ledger::Add(Blocks& space, const Block& block, const Cause& cause) {
  Block& added = space.Insert(block.address, block);
  Index(added, true);
  accounts_.Admit(added, cause);
}

void Ledger::Remove(Blocks& space, Blocks::Found entry, const Cause& cause) {
  const Block& block = *entry;
  space.Erase(entry);
  Index(block, false);
  accounts_.Remove(block, cause);
  if (block.memory == Memory::kOverlay) Uncover(space, block.address, cause);
}

void Ledger::Uncover(Blocks& space, uint64_t overlay, Cause cause) {
  for (const auto& [address, bytes] : overlays_.Remove(overlay)) {
    const auto heir = space.Find(address);
    if (!heir) continue;
    Block grown = *heir;
    grown.own_bytes = grown.bytes += bytes;
    accounts_.Amend(*heir, grown, cause);
  }
}

void Ledger::Free(const Origin& origin, const Cause& cause) {
  const Event& event = cause.event;
  Blocks& space = SpaceOf(event.api, event.memory, event.device_kind, origin.name);
  const auto entry = space.Find(event.address);
  if (IsDriver(event.api)) {
    Undo& undo = NewUndo(event, Undo::kUnknown);
    if (entry) undo.Keep(*entry);
  }
  // While PyTorch's profiler runs, it reports each CPU block's free just as it would a mapping's.
  if (event.api == Api::kTorchMapping && (!entry || entry->api != event.api)) return;
  if (!entry) {
    ++oddities_.unknown_frees;
    return;
  }
  if (entry->extra_opens > 0) {
    --entry->extra_opens;
  } else {
    Remove(space, entry, cause);
  }
}

void Ledger::Release(const Cause& cause) {
  Undo& undo = NewUndo(cause.event, Undo::kVirtualMemory);
  undo.virtual_memory = virtual_memory_.Release(cause);
  if (undo.virtual_memory.released != nullptr) return;
  undo.kind = Undo::kUnknown;
  ++oddities_.unknown_frees;
}

void Ledger::DestroyContext(const Cause& cause) {
  std::vector<Block>& blocks = NewUndo(cause.event, Undo::kBlocks).blocks;
  blocks = BlocksOfContext(cause.event);
  std::sort(blocks.begin(), blocks.end(),
            [](const Block& a, const Block& b) { return a.address < b.address; });
  for (const Block& block : blocks)
    Remove(SpaceOf(block), SpaceOf(block).Find(block.address), cause);
}

void Ledger::CancelFree(const Cause& cause) {
  ++oddities_.failed_frees;
  const auto last = undos_.find(cause.event.thread);
  if (last == undos_.end()) return;
  Undo undo = std::exchange(last->second, {});
  if (undo.address != cause.event.address) return;
  if (undo.kind == Undo::kUnknown) --oddities_.unknown_frees;
  if (undo.kind == Undo::kVirtualMemory) {
    virtual_memory_.Restore(std::move(undo.virtual_memory), cause);
  }
  if (undo.kind == Undo::kBlock) Restore(undo.block, cause);
  if (undo.kind != Undo::kBlocks) return;
  for (const Block& block : undo.blocks) Restore(block, cause);
}

void Ledger::Restore(const Block& block, const Cause& cause) {
  const auto still_open = SpaceOf(block).Find(block.address);
  if (still_open && still_open->memory == Memory::kCounted && block.extra_opens > 0) {
    ++still_open->extra_opens;
  } else if (!still_open && block.memory != Memory::kOverlay) {
    Add(SpaceOf(block), block, cause);
  }
}

// A tensor that was made on a bare storage, as by torch.load, tells what that storage is.
void Ledger::Describe(const Shape& shape, const Cause& cause) {
  for (const Space space : {kCpuTensors, kDeviceTensors, kPointers}) {
    const auto entry = spaces_[space].Find(cause.event.address);
    if (!entry) continue;
    Block described = *entry;
    const uint64_t rounding = space == kDeviceTensors ? kLargestRounding : 1;
    const bool fills =
        shape.storage_bytes <= described.bytes && described.bytes - shape.storage_bytes < rounding;
    if (described.role != Role::kTensor || described.shape != 0 || !fills) return;
    described.shape = cause.event.shape;
    described.own_bytes = shape.storage_bytes;
    return accounts_.Amend(*entry, described, cause);
  }
}

// A pool need not have said which blocks are its segments.
void Ledger::AdoptSegmentAround(uint64_t address, const Cause& cause) {
  if (!direct_sizes_) {
    direct_sizes_.emplace();
    spaces_[kPointers].ForEach([this](const Block& block) { Index(block, true); });
  }
  auto around = direct_sizes_->upper_bound(address);
  if (around == direct_sizes_->begin()) return;
  const auto [start, bytes] = *--around;
  const auto entry = spaces_[kPointers].Find(start);
  if (address - start >= bytes || !entry) return;
  direct_sizes_->erase(around);
  MakeSegment(*entry, cause);
}

// An allocator can give up the memory under its tensors, and have the program map more there later,
// as vLLM does to sleep and wake.
void Ledger::Map(const Cause& cause) {
  Block* physical = virtual_memory_.Map(cause);
  if (physical == nullptr || physical->role != Role::kDirect) return;
  if (HasTensorsIn(cause.event.address, cause.event.bytes)) MakeSegment(*physical, cause);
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
    const auto entry = space.Find(address);
    if (entry) Remove(space, entry, cause);
    return static_cast<bool>(entry);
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
      if (!SpaceOf(block).Find(block.address)) Add(SpaceOf(block), block, cause);
    } else if (!free(step.address)) {
      ++oddities_.unknown_frees;
    }
  }
}

}  // namespace vramtrace

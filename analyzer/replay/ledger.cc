#include "replay/ledger.h"

#include <utility>

namespace vramtrace {
namespace {

// PyTorch hands out a whole free block if splitting it would leave no more than this.
constexpr uint64_t kLargestRounding = (uint64_t{1} << 20) + 512;

}  // namespace

void Ledger::Apply(const Event& event, const Origin& origin, const Shape* shape) {
  accounts_.SeeThread(event.thread);
  const CallSite call{event, origin.site};
  switch (event.action) {
    case Action::kAllocate:
      if (!held_releases_.empty() && IsDriver(event.api)) ApplyHeldReleases();
      return Allocate(origin, shape, call);
    case Action::kFree:
      if (event.memory == Memory::kPhysical && IsDriver(event.api)) return Release(call);
      return Free(origin, call);
    case Action::kAllocateFailed: {
      Block request = Block::Of(event, origin, shape);
      request.labels.is_evaluating = is_evaluating_;
      // What a backward pass that fails leaves behind is not its result.
      if (IsInUse(request.role)) made_in_backward_.reset();
      return accounts_.Fail(request, call);
    }
    case Action::kFreeFailed:
      return CancelFree(call);
    case Action::kDescribe:
      if (shape == nullptr) return;
      return event.api == Api::kPool ? DescribePooled(origin.name, *shape, call)
                                     : Describe(*shape, call);
    case Action::kAreWeights:
      return LabelWeights(event);
    case Action::kDestroyContext:
      // A runtime lets go of its context as the process exits. What was never freed stays so.
      if (origin.may_let_go_at_exit) {
        held_releases_[event.context] = {event, origin.site};
      } else if (!origin.lets_go_at_exit) {
        DestroyContext(call);
      }
      return;
    case Action::kMap:
      return Map(call);
    case Action::kUnmap:
      return Unmap(call);
    case Action::kRetain:
      return virtual_memory_.Retain(call);
    case Action::kPlanAllocate:
      return Plan(event.object, {event.address, Block::Of(event, origin, shape)});
    case Action::kPlanFree:
      return Plan(event.object, {event.address, std::nullopt});
    case Action::kAppendPlan:
      return AppendPlan(event);
    case Action::kClearPlan:
      return ClearPlan(event.object);
    case Action::kLaunch:
      return Launch(call);
    case Action::kSample:
      return accounts_.Sample({event.time_us, event.device_kind, event.device_index,
                               SampleReach::kInStep, event.bytes, event.bytes, event.object});
    default:
      return;
  }
}

size_t Ledger::ForEachBlock(const std::function<void(const Block&)>& visit) const {
  // A table never shrinks. Its true size would make a replay depend on where it began.
  const size_t slots = virtual_memory_.ForEachBlock(visit) + 2 * most_blocks_;
  const auto walk = [&](const Blocks& space) {
    for (const auto& [address, block] : space) visit(block);
  };
  for (const Blocks& space : spaces_) walk(space);
  for (const auto& [name, pool] : pools_) walk(pool);
  return slots;
}

std::vector<Block> Ledger::BlocksOn(Device device) const {
  std::vector<Block> blocks;
  ForEachBlock([&](const Block& block) {
    if (block.device == device) blocks.push_back(block);
  });
  return blocks;
}

// A segment and its first block share an address. A free can come while another device is current,
// so the device is no part of the key.
Ledger::Blocks& Ledger::SpaceOf(Api api, Memory memory, DeviceKind device, NameId name) {
  if (api == Api::kPool) return pools_[name];
  if (api == Api::kMetal || api == Api::kMetalHeap || memory == Memory::kArray) {
    return spaces_[kHandles];
  }
  if (IsDriver(api) || api == Api::kHostBuffer) return spaces_[kPointers];
  return spaces_[device == DeviceKind::kCpu ? kCpuTensors : kDeviceTensors];
}

Ledger::Blocks& Ledger::SpaceOf(const Block& block) {
  return SpaceOf(block.api, block.memory, block.device.kind, block.name);
}

// It reuses the vector of the last, so that a free allocates nothing.
Ledger::Undo& Ledger::NewUndo(const Event& event, Undo::Kind kind) {
  Undo& undo = undos_[event.thread];
  if (undo.kind == Undo::kVirtualMemory) undo.virtual_memory = {};
  undo.blocks.clear();
  undo.ended.clear();
  undo.address = event.address;
  undo.kind = kind;
  return undo;
}

// Nearly every event comes here or to Free. Inlining all that they call saves a tenth of a replay.
[[gnu::flatten]] void Ledger::Allocate(const Origin& origin, const Shape* shape,
                                       const CallSite& call) {
  Block block = Block::Of(call.event, origin, shape);
  if (block.role == Role::kTensor) LabelNew(block);
  if (origin.takes_arenas && block.device.is_gpu()) accounts_.NoteArena(block);
  if (block.memory == Memory::kPhysical) return CreatePhysical(block, call);
  if (block.api == Api::kPool) AdmitToPool(block, call);
  Blocks& space = SpaceOf(block);
  if (const auto entry = space.find(block.address); entry != space.end()) {
    if (block.memory == Memory::kCounted && entry->second.memory == Memory::kCounted) {
      ++entry->second.extra_opens;
      return;
    }
    ++anomalies_.unseen_frees;
    Remove(space, entry, call);
  }
  if (block.memory == Memory::kOverlay)
    block.bytes = block.requested_bytes = overlays_.Add(call.event);
  Add(space, block, call);
}

// Does nothing if the space has a block at that address.
void Ledger::Add(Blocks& space, const Block& block, const CallSite& call) {
  const auto [entry, is_new] = space.try_emplace(block.address, block);
  if (!is_new) return;
  most_blocks_ = std::max(most_blocks_, space.size());
  if (has_indexes()) Index(space, block, true);
  accounts_.Add(entry->second, call);
}

void Ledger::Remove(Blocks& space, Blocks::iterator entry, const CallSite& call) {
  const Block block = entry->second;
  if (block.role == Role::kSegment && !pools_.empty()) EndBlocksIn(block, call);
  space.erase(entry);
  if (has_indexes()) Index(space, block, false);
  if (block.role == Role::kAsleep) --tensors_asleep_;
  accounts_.Remove(block, call);
  if (block.memory == Memory::kOverlay) Uncover(space, block.address, call);
}

// The bytes that a freed overlay counted go to the live blocks that cover them too.
void Ledger::Uncover(Blocks& space, uint64_t overlay, const CallSite& call) {
  for (const auto& [address, bytes] : overlays_.Remove(overlay)) {
    const auto successor = space.find(address);
    if (successor == space.end()) continue;
    Block grown = successor->second;
    grown.requested_bytes = grown.bytes += bytes;
    accounts_.Amend(successor->second, grown, Change::kReclassified, call);
  }
}

[[gnu::flatten]] void Ledger::Free(const Origin& origin, const CallSite& call) {
  const Event& event = call.event;
  Blocks& space = SpaceOf(event.api, event.memory, event.device_kind, origin.name);
  const auto entry = space.find(event.address);
  const bool is_known = entry != space.end();
  if (is_adopting()) [[unlikely]]
    NoteGone(&space, event.address, 0);
  if (IsDriver(event.api)) {
    Undo& undo = NewUndo(event, is_known ? Undo::kBlocks : Undo::kUnknownFree);
    if (is_known) undo.blocks.push_back(entry->second);
  }
  // While PyTorch's profiler runs, it reports each CPU block's free just as it would a mapping's.
  if (event.api == Api::kTorchMapping && (!is_known || entry->second.api != event.api)) return;
  if (!is_known) {
    if (event.api != Api::kPool || !WasEnded(origin.name)) ++anomalies_.unknown_frees;
  } else if (entry->second.extra_opens > 0) {
    --entry->second.extra_opens;
  } else {
    Remove(space, entry, call);
  }
}

void Ledger::Release(const CallSite& call) {
  Undo& undo = NewUndo(call.event, Undo::kVirtualMemory);
  undo.virtual_memory = virtual_memory_.Release(call);
  if (undo.virtual_memory.released != nullptr) return;
  undo.kind = Undo::kUnknownFree;
  ++anomalies_.unknown_frees;
}

void Ledger::DestroyContext(const CallSite& call) {
  std::vector<Block>& blocks = NewUndo(call.event, Undo::kBlocks).blocks;
  blocks = BlocksOfContext(call.event);
  for (const Block& block : blocks)
    Remove(SpaceOf(block), SpaceOf(block).find(block.address), call);
}

// The program goes on, so these did not come from its exit.
void Ledger::ApplyHeldReleases() {
  for (const auto& [context, release] : std::exchange(held_releases_, {}))
    DestroyContext({release.first, release.second});
}

void Ledger::CancelFree(const CallSite& call) {
  ++anomalies_.failed_frees;
  const auto last = undos_.find(call.event.thread);
  if (last == undos_.end()) return;
  Undo undo = std::exchange(last->second, {});
  if (undo.address != call.event.address) return;
  if (undo.kind == Undo::kUnknownFree) --anomalies_.unknown_frees;
  if (undo.kind == Undo::kVirtualMemory) {
    virtual_memory_.Restore(undo.virtual_memory, call);
    for (const auto& [start, mapped] : undo.virtual_memory.unmapped)
      WakeTensors(start, mapped.first, call);
  }
  for (const Block& block : undo.blocks) Restore(block, call);
  for (const Block& block : undo.ended) {
    --ended_[block.name];
    Restore(block, call);
  }
}

void Ledger::Restore(const Block& block, const CallSite& call) {
  Blocks& space = SpaceOf(block);
  const auto still_open = space.find(block.address);
  if (still_open == space.end()) {
    if (block.memory != Memory::kOverlay) Add(space, block, call);
  } else if (still_open->second.memory == Memory::kCounted && block.extra_opens > 0) {
    ++still_open->second.extra_opens;
  }
}

// A tensor that was made on a bare storage, as by torch.load, tells what that storage is.
void Ledger::Describe(const Shape& shape, const CallSite& call) {
  for (const Space space : {kCpuTensors, kDeviceTensors, kPointers}) {
    const auto entry = spaces_[space].find(call.event.address);
    if (entry == spaces_[space].end()) continue;
    Block described = entry->second;
    const uint64_t rounding = space == kDeviceTensors ? kLargestRounding : 1;
    const bool fills =
        shape.storage_bytes <= described.bytes && described.bytes - shape.storage_bytes < rounding;
    if (described.role != Role::kTensor || described.shape != 0 || !fills) return;
    described.shape = call.event.shape;
    described.requested_bytes = shape.storage_bytes;
    return accounts_.Amend(entry->second, described, Change::kDescribed, call);
  }
}

void Ledger::Reclassify(Block& block, Role role, const CallSite& call) {
  Block amended = block;
  amended.role = role;
  accounts_.Amend(block, amended, Change::kReclassified, call);
}

}  // namespace vramtrace

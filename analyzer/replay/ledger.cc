#include "replay/ledger.h"

namespace vramtrace {
namespace {

Block Describe(const Event& event, const Origin& origin, const Shape* shape) {
  Block block{.bytes = event.bytes,
              .own_bytes = shape != nullptr ? shape->storage_bytes : event.bytes,
              .site = origin.site,
              .shape = shape != nullptr ? event.shape : 0,
              .device = {event.device_kind, event.device_index},
              .api = event.api,
              .is_segment = origin.in_framework_allocator && !IsFramework(event.api)};
  if (block.api == Api::kCudaDriver && origin.in_cuda_runtime) block.api = Api::kCudaRuntime;
  if (block.api == Api::kTorch && shape == nullptr && origin.takes_workspaces)
    block.api = Api::kTorchWorkspace;
  return block;
}

}  // namespace

void Ledger::Apply(const Event& event, const Origin& origin, const Shape* shape) {
  switch (event.action) {
    case Action::kAllocate:
      return Allocate(event, Describe(event, origin, shape));
    case Action::kAllocateFailed:
      return Fail(event, Describe(event, origin, shape));
    case Action::kFree:
      return Free(event, origin.site);
    case Action::kFreeFailed:
      return CancelFree(event, origin.site);
    default:
      return;
  }
}

// A segment and its first tensor share an address. A free can come while another device is current,
// so the device is no part of the key.
Ledger::Blocks& Ledger::SpaceOf(const Event& event) {
  if (IsFramework(event.api)) return spaces_[event.device_kind == DeviceKind::kCpu ? 0 : 1];
  return spaces_[event.device_kind == DeviceKind::kHip ? 2 : 3];
}

void Ledger::Allocate(const Event& event, const Block& block) {
  const auto [entry, is_new] = SpaceOf(event).try_emplace(event.address, block);
  if (!is_new) {
    ++oddities_.unseen_frees;
    Post(Change::kRemoved, entry->second, block.site, event);
    entry->second = block;
  }
  Post(Change::kAdded, block, block.site, event);
}

void Ledger::Fail(const Event& event, const Block& request) {
  if (request.In(Layer::kInUse)) accounts_[request.device].last_failure = {request, event.status};
  Post(Change::kFailed, request, request.site, event);
}

void Ledger::Free(const Event& event, SiteId site) {
  Blocks& space = SpaceOf(event);
  const auto entry = space.find(event.address);
  const bool known = entry != space.end();
  // While PyTorch's profiler runs, it reports each CPU block's free just as it would a mapping's.
  if (event.api == Api::kTorchMapping && (!known || entry->second.api != event.api)) return;
  if (!IsFramework(event.api)) {
    last_frees_[event.thread] = {event.address,
                                 known ? std::optional(entry->second) : std::nullopt};
  }
  if (!known) {
    ++oddities_.unknown_frees;
    return;
  }
  Post(Change::kRemoved, entry->second, site, event);
  space.erase(entry);
}

void Ledger::CancelFree(const Event& event, SiteId site) {
  ++oddities_.failed_frees;
  const auto last = last_frees_.extract(event.thread);
  if (last.empty() || last.mapped().address != event.address) return;
  const std::optional<Block>& block = last.mapped().block;
  if (!block) {
    --oddities_.unknown_frees;
  } else if (SpaceOf(event).try_emplace(event.address, *block).second) {
    Post(Change::kAdded, *block, site, event);
  }
}

void Ledger::Post(Change::Kind kind, const Block& block, SiteId site, const Event& event) {
  Account& account = accounts_[block.device];
  for (const Layer layer : kLayers) {
    if (!block.In(layer)) continue;
    Tally& tally = account.tallies[static_cast<size_t>(layer)];
    if (kind == Change::kFailed) {
      tally.Fail();
    } else if (kind == Change::kRemoved) {
      tally.Free(block.site, block.bytes);
    } else if (event.action == Action::kFreeFailed) {
      tally.CancelFree(block.site, block.bytes);
    } else {
      tally.Allocate(block.site, block.bytes);
    }
  }
  if (IsTensor(block.api) && kind == Change::kAdded) account.tensor_bytes += block.own_bytes;
  if (IsTensor(block.api) && kind == Change::kRemoved) account.tensor_bytes -= block.own_bytes;
  if (observer_ != nullptr) observer_->OnChange({kind, block, account, site, event});
}

}  // namespace vramtrace

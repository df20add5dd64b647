// The live blocks of one process: works out which of them each event adds and removes.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "replay/accounts.h"
#include "replay/overlays.h"
#include "replay/slab_map.h"
#include "replay/virtual_memory.h"

namespace vramtrace {

// Calls that changed no total.
struct Oddities {
  uint64_t unknown_frees = 0;
  uint64_t failed_frees = 0;
  uint64_t unseen_frees = 0;   // A live block's address was handed out again.
  uint64_t plans_dropped = 0;  // Copies of a graph's plan that were beyond the limit.
};

class Ledger {
  using Blocks = SlabMap<uint64_t, Block>;
  struct Undo;

 public:
  // What follows from a call alone, and so holds for each of its events.
  struct alignas(64) Route {
    enum Kind : uint8_t { kUnknown, kOther, kAllocates, kFrees };

    uint32_t thread = 0;
    Kind kind = kUnknown;
    ShapeKind shape = ShapeKind::kNone;  // That `block` was made with.
    Mover mover;
    Blocks* space = nullptr;
    Undo* undo = nullptr;
    Block block;
    Origin origin;
  };

  Ledger() = default;
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;

  // `shape` is the event's, if it has one.
  void Apply(const Event& event, const Origin& origin, const Shape* shape);
  void Apply(const DeviceSample& sample) { accounts_.Sample(sample); }

  // For a call whose event has just been applied.
  Route RouteOf(const Event& event, uint16_t call, const Origin& origin, const Shape* shape);

  // The same as Apply, for the first events, up to one whose route is unknown. Returns how many
  // those were. `routes` has one for each call.
  size_t Follow(std::span<const PackedEvent> events, const Calls& calls,
                std::span<const Route> routes, const Catalog& catalog);

  void ForgetRecentPeaks() { accounts_.ForgetRecentPeaks(); }

  void set_observer(LedgerObserver* observer) { accounts_.set_observer(observer); }

  // Gives the live blocks of every role, in no order. Returns a measure of the work it took.
  size_t ForEachBlock(const std::function<void(const Block&)>& visit) const;

  const std::map<Device, Account>& accounts() const { return accounts_.all(); }
  const FailedFrees& failed_frees() const { return accounts_.failed_frees(); }
  const Oddities& oddities() const { return oddities_; }

 private:
  enum Space { kCpuTensors, kDeviceTensors, kPointers, kHandles, kSpaceCount };

  // What a thread's last call to a driver gave back.
  struct Undo {
    enum Kind { kNothing, kUnknown, kBlock, kBlocks, kVirtualMemory };

    void Keep(const Block& freed) {
      address = freed.address;
      kind = kBlock;
      block = freed;
    }

    uint64_t address = 0;
    Kind kind = kNothing;  // Which of the following counts.
    Block block;
    std::vector<Block> blocks;
    VirtualMemory::Undo virtual_memory;
  };

  struct PlanStep {
    uint64_t address = 0;
    std::optional<Block> allocates;
  };

  Blocks& SpaceOf(Api api, Memory memory, DeviceKind device, NameId name);
  Blocks& SpaceOf(const Block& block);
  Undo& NewUndo(const Event& event, Undo::Kind kind);

  template <typename Then>
  bool Match(const PackedEvent& event, const Route& route, const Catalog& catalog,
             const Then& then);
  template <bool kIsCrowded>
  size_t FollowRun(std::span<const PackedEvent> events, std::span<const Route> routes,
                   const Catalog& catalog);
  void FollowOne(const PackedEvent& packed, const Calls& calls, const Route& route,
                 const Catalog& catalog);
  static bool CanHoldPool(const Block& block) {
    return block.role == Role::kDirect && block.api != Api::kMetal &&
           (block.memory == Memory::kLinear || block.memory == Memory::kStreamOrdered);
  }
  static bool IsDeviceTensor(const Block& block) {
    return !IsDriver(block.api) && block.api != Api::kPool && block.api != Api::kMetalHeap &&
           block.memory != Memory::kArray && block.device.kind != DeviceKind::kCpu;
  }
  bool IsIndexed(const Block& block) const {
    return (direct_sizes_ && CanHoldPool(block)) || (tensor_sizes_ && IsDeviceTensor(block)) ||
           (contexts_blocks_ && block.context != 0);
  }

  void Dispatch(const Event& event, const Origin& origin, const Shape* shape);
  void Allocate(const Origin& origin, const Shape* shape, const Cause& cause);
  void Add(Blocks& space, const Block& block, const Cause& cause);
  void Remove(Blocks& space, Blocks::Found entry, const Cause& cause);
  void Index(const Block& block, bool is_live);
  bool MayScan(const Blocks& space);
  bool HasTensorsIn(uint64_t start, uint64_t bytes);
  std::vector<Block> BlocksOfContext(const Event& event);
  void Uncover(Blocks& space, uint64_t overlay, Cause cause);
  void Release(const Cause& cause);
  void Free(const Origin& origin, const Cause& cause);
  void DestroyContext(const Cause& cause);
  void CancelFree(const Cause& cause);
  void Restore(const Block& block, const Cause& cause);
  void Describe(const Shape& shape, const Cause& cause);
  void AdoptSegmentAround(uint64_t address, const Cause& cause);
  void Map(const Cause& cause);
  void MakeSegment(Block& block, const Cause& cause);
  void Plan(uint64_t graph, const PlanStep& step);
  void ClearPlan(uint64_t graph);
  void AppendPlan(const Event& event);
  void Launch(const Cause& cause);

  Accounts accounts_;
  std::array<Blocks, kSpaceCount> spaces_;
  absl::node_hash_map<NameId, Blocks> pools_;

  // An index slows every event of its blocks, so each is kept only once it is needed: the first
  // when there is a pool, and the others when scanning instead has cost too much.
  std::optional<std::map<uint64_t, uint64_t>> direct_sizes_;
  std::optional<std::map<uint64_t, uint64_t>> tensor_sizes_;
  std::optional<std::set<std::tuple<uint32_t, uint64_t, Blocks*>>> contexts_blocks_;
  size_t blocks_scanned_ = 0;

  VirtualMemory virtual_memory_{accounts_};
  Overlays overlays_;
  absl::flat_hash_map<uint64_t, std::vector<PlanStep>> plans_;
  uint64_t steps_recorded_ = 0;
  uint64_t steps_held_ = 0;
  absl::node_hash_map<uint32_t, Undo> undos_;  // By thread.
  Oddities oddities_;
};

}  // namespace vramtrace

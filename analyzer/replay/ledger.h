// The live blocks of one process: works out which of them each event adds and removes, and has
// Accounts count them.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "replay/accounts.h"
#include "replay/overlays.h"
#include "replay/virtual_memory.h"

namespace vramtrace {

// Calls that did not fit the ledger.
struct Anomalies {
  uint64_t unknown_frees = 0;
  uint64_t failed_frees = 0;
  uint64_t unseen_frees = 0;   // A live block's address was handed out again.
  uint64_t plans_dropped = 0;  // Copies of a graph's plan that were beyond the limit.

  void Serialize(auto& archive) {
    archive(unknown_frees, failed_frees, unseen_frees, plans_dropped);
  }
};

class Ledger {
 public:
  Ledger() = default;
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;

  // `shape` is the event's, or null.
  void Apply(const Event& event, const Origin& origin, const Shape* shape);
  void Apply(const DeviceSample& sample) { accounts_.Sample(sample); }

  // Takes the events that begin or end a pass, or that tell what a block is. The ledger's observer
  // is not told: a block has its last labels when it is removed.
  void Label(const Event& event, const Origin& origin, const Catalog& catalog);
  // Takes the blocks that were there before a late start, and the events around them.
  void Adopt(const Event& event, const Origin& origin, const Shape* shape);
  bool began_late() const { return began_late_; }
  bool is_adopting() const { return is_adopting_; }
  // Takes the events of a walk.
  void LabelKept(const Event& event, const Catalog& catalog, LedgerObserver* observer);
  uint64_t walks() const { return walks_; }
  // Null unless that very block is live, and has an address.
  const Block* Find(const Block& block) const;
  bool has_passes() const { return has_passes_; }
  bool has_categories() const { return has_passes_ || began_late_ || has_labelled_pools_; }
  void ForgetRecentPeaks() { accounts_.ForgetRecentPeaks(); }
  void set_observer(LedgerObserver* observer) { accounts_.set_observer(observer); }

  // Visits the live blocks of every role, in no order. Returns about how many slots that took.
  size_t ForEachBlock(const std::function<void(const Block&)>& visit) const;
  std::vector<Block> BlocksOn(Device device) const;

  const std::map<Device, Account>& accounts() const { return accounts_.all(); }
  uint64_t last_serial() const { return accounts_.last_serial(); }
  const FailedFrees& failed_frees() const { return accounts_.failed_frees(); }
  const Anomalies& anomalies() const { return anomalies_; }

  // Not while it is adopting. The indexes are built again when they are needed.
  void Serialize(auto& archive) {
    archive(accounts_, spaces_, pools_, most_blocks_, ended_, has_labelled_pools_, virtual_memory_,
            tensors_asleep_, undecided_handles_, overlays_, plans_, steps_recorded_, steps_held_,
            undos_, held_releases_, anomalies_, began_late_, walks_, whole_walks_, walk_began_,
            has_passes_, is_evaluating_, made_in_backward_, backward_began_);
  }

 private:
  // The live blocks of one address space, by address. Each pool has a space too.
  using Blocks = absl::flat_hash_map<uint64_t, Block>;
  enum Space { kCpuTensors, kDeviceTensors, kPointers, kHandles, kSpaceCount };
  using SizesByAddress = std::map<uint64_t, uint64_t>;

  // What a thread's last call to a driver gave back. A free is recorded before it is made, so it
  // has to be undone if it then fails.
  struct Undo {
    enum Kind { kNothing, kUnknownFree, kBlocks, kVirtualMemory };

    uint64_t address = 0;
    Kind kind = kNothing;
    std::vector<Block> blocks;
    std::vector<Block> ended;  // The pools' blocks that were in those.
    VirtualMemory::Undo virtual_memory;

    void Serialize(auto& archive) { archive(address, kind, blocks, ended, virtual_memory); }
  };

  // One node of a graph: it allocates a block, or else frees the address.
  struct PlanStep {
    uint64_t address = 0;
    std::optional<Block> allocates;

    void Serialize(auto& archive) { archive(address, allocates); }
  };

  Blocks& SpaceOf(Api api, Memory memory, DeviceKind device, NameId name);
  Blocks& SpaceOf(const Block& block);
  Undo& NewUndo(const Event& event, Undo::Kind kind);

  void Allocate(const Origin& origin, const Shape* shape, const CallSite& call);
  void Add(Blocks& space, const Block& block, const CallSite& call);
  void Remove(Blocks& space, Blocks::iterator entry, const CallSite& call);
  void Uncover(Blocks& space, uint64_t overlay, const CallSite& call);
  void Release(const CallSite& call);
  void Free(const Origin& origin, const CallSite& call);
  void DestroyContext(const CallSite& call);
  void ApplyHeldReleases();
  void CancelFree(const CallSite& call);
  void Restore(const Block& block, const CallSite& call);
  void Describe(const Shape& shape, const CallSite& call);
  void Reclassify(Block& block, Role role, const CallSite& call);

  // In ledger_labels.cc.
  void LabelNew(Block& block);
  Block* TensorAt(uint64_t address);
  void EndBackward();

  // In ledger_pools.cc.
  void AdmitToPool(const Block& block, const CallSite& call);
  void EndBlocksIn(const Block& segment, const CallSite& call);
  bool WasEnded(NameId pool);
  void LabelWeights(const Event& event);
  void DescribePooled(NameId pool, const Shape& shape, const CallSite& call);

  // In ledger_mappings.cc.
  void CreatePhysical(Block block, const CallSite& call);
  void Map(const CallSite& call);
  void Unmap(const CallSite& call);
  void WakeTensors(uint64_t start, uint64_t bytes, const CallSite& call);

  // In ledger_adoption.cc.
  void NoteGone(const Blocks* space, uint64_t address, uint64_t bytes);
  void AdoptMapping(Block block, const CallSite& call);

  // In ledger_graphs.cc.
  void Plan(uint64_t graph, const PlanStep& step);
  void ClearPlan(uint64_t graph);
  void AppendPlan(const Event& event);
  void Launch(const CallSite& call);

  // In ledger_indexes.cc.
  bool has_indexes() const {
    return direct_sizes_ || tensor_sizes_ || pooled_ || blocks_by_context_;
  }
  void Index(Blocks& space, const Block& block, bool is_live);
  void IndexAll(Space space);
  Block* DirectBlockAround(uint64_t address);
  std::vector<Block*> TensorsIn(uint64_t start, uint64_t bytes);
  std::vector<Block*> PooledIn(uint64_t start, uint64_t bytes);
  std::vector<Block> BlocksOfContext(const Event& event);

  Accounts accounts_;
  std::array<Blocks, kSpaceCount> spaces_;
  absl::node_hash_map<NameId, Blocks> pools_;
  size_t most_blocks_ = 0;  // That any one space has had.
  // An index slows every event of its blocks, so each is built when it is first needed.
  std::optional<SizesByAddress> direct_sizes_;
  std::optional<SizesByAddress> tensor_sizes_;
  std::optional<std::set<std::pair<uint64_t, NameId>>> pooled_;  // Their addresses and pools.
  std::optional<std::set<std::tuple<uint32_t, uint64_t, Blocks*>>> blocks_by_context_;
  absl::flat_hash_map<NameId, uint64_t> ended_;  // How many blocks went with their segments.
  bool has_labelled_pools_ = false;
  VirtualMemory virtual_memory_{accounts_};
  uint64_t tensors_asleep_ = 0;
  absl::flat_hash_set<uint64_t>
      undecided_handles_;  // Segments until their first map says otherwise.
  Overlays overlays_;
  absl::flat_hash_map<uint64_t, std::vector<PlanStep>> plans_;  // By graph.
  uint64_t steps_recorded_ = 0;
  uint64_t steps_held_ = 0;
  absl::flat_hash_map<uint32_t, Undo> undos_;                   // By thread.
  std::map<uint32_t, std::pair<Event, SiteId>> held_releases_;  // By context.
  Anomalies anomalies_;

  bool began_late_ = false;
  bool is_adopting_ = false;
  // The space, address and size of each free. An unmap has no space.
  std::set<std::tuple<const Blocks*, uint64_t, uint64_t>> gone_while_adopting_;

  uint64_t walks_ = 0;
  uint64_t whole_walks_ = 0;
  uint64_t walk_began_ = 0;  // The last serial then.
  bool has_passes_ = false;
  bool is_evaluating_ = false;
  std::optional<std::vector<uint64_t>> made_in_backward_;  // Addresses, while one is under way.
  uint64_t backward_began_ = 0;  // The serial before the latest backward pass.
};

}  // namespace vramtrace

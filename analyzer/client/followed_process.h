// The ledger of a running process, kept up to date for its own Python code.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "analysis/analysis.h"
#include "analysis/keepers.h"
#include "client/inventory.h"
#include "replay/live_set.h"
#include "replay/new_blocks.h"

namespace vramtrace {

class FollowedProcess : private RecordSink, private LedgerObserver {
 public:
  explicit FollowedProcess(const Path& trace);

  // Does a bounded amount of work. Returns whether there was any.
  bool ReadAhead() { return reader_.ReadChunk(); }

  // Reads at least up to the nameless mark with this id. Throws if that was lost.
  void CatchUp(uint64_t mark);

  const ProcessAnalysis& process() const { return process_; }
  const Replay& replay() const { return *process_.replay; }
  const LiveSet& live() const { return live_; }
  Inventory& inventory() { return inventory_; }

  // A region of the Python package's that has ended. It is given out once.
  std::optional<Region> TakeRegion(uint64_t id);

  // Sums the blocks that come into use from now on, until TakeWatch.
  void BeginWatch(uint64_t id) {
    watches_[id];
    kept_ = {replay().ledger().last_serial()};
  }
  NewBlocks TakeWatch(uint64_t id) {
    return std::move(watches_.extract(watches_.try_emplace(id).first).mapped());
  }
  // Of the GPUs' blocks since the latest watch began, by the walk that found the most.
  const KeeperTally& kept() const { return kept_.best; }

 private:
  void OnEvent(const Event& event) override;
  void OnFact(const Fact& fact) override { process_.replay->OnFact(fact); }
  void OnChange(const Change& change) override;
  void OnMark(const Mark& mark) override;
  void OnWalk(const Event& event, const Block* kept) override;

  ProcessAnalysis process_;
  Symbolizer symbolizer_;
  ProcessReader reader_;
  LiveSet live_;
  Inventory inventory_;
  absl::flat_hash_map<uint64_t, Region> ended_;
  absl::flat_hash_map<uint64_t, NewBlocks> watches_;
  uint64_t last_mark_ = 0;
  struct {
    uint64_t since = 0;
    KeeperTally best = {};
    KeeperTally latest = {};
  } kept_;
};

}  // namespace vramtrace

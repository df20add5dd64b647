// The ledger of a running process, kept up to date for its own Python code.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>

#include "analysis/analysis.h"
#include "analysis/keepers.h"
#include "client/inventory.h"
#include "client/watch.h"
#include "replay/live_set.h"

namespace vramtrace {

class FollowedProcess : private LedgerObserver {
 public:
  // It begins at the last checkpoint before that time.
  explicit FollowedProcess(const Path& trace, uint64_t before_us = UINT64_MAX);

  // Does a bounded amount of work. Returns whether there was any.
  bool ReadAhead() { return reader_.ReadChunk(); }

  // Reads at least up to the nameless mark with this id. Throws if that was lost.
  void CatchUp(uint64_t mark);

  const ProcessAnalysis& process() const { return process_; }
  const Replay& replay() const { return *process_.replay; }
  const LiveSet& live() const { return live_; }
  Inventory& inventory() { return inventory_; }

  // These read traces anew, for what only the whole analysis knows.
  Run own_trace() const { return {process_.trace.parent_path(), {process_.trace}}; }
  Analysis Analyze(const Run& run, std::optional<Device> device = {}) const;

  // A region of the Python package's that has ended. It is given out once.
  std::optional<Region> TakeRegion(uint64_t id);

  void BeginWatch(uint64_t id) {
    watches_.try_emplace(id, replay().ledger().accounts());
    kept_ = {replay().ledger().last_serial()};
  }
  // Throws unless it has begun.
  Watch TakeWatch(uint64_t id);
  // Of the GPUs' blocks since the latest watch began, by the walk that found the most.
  const KeeperTally& kept() const { return kept_.best; }
  // Of each device's blocks since then, by the last walk.
  const std::map<Device, KeeperTally>& last_kept() const { return kept_.last; }

 private:
  void OnChange(const Change& change) override;
  void OnMark(const Mark& mark) override;
  void OnWalk(const Event& event, const Block* kept) override;

  ProcessAnalysis process_;
  Symbolizer symbolizer_;
  ProcessReader reader_;
  LiveSet live_;
  Inventory inventory_;
  absl::flat_hash_map<uint64_t, Region> ended_;
  absl::flat_hash_map<uint64_t, Watch> watches_;
  bool lacks_earlier_regions_ = false;
  struct {
    uint64_t since = 0;
    KeeperTally best = {};
    std::map<Device, KeeperTally> last = {};
    std::map<Device, KeeperTally> under_way = {};
  } kept_;
};

}  // namespace vramtrace

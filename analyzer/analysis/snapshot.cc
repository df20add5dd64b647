#include "analysis/snapshot.h"

#include <map>

#include "analysis/second_pass.h"
#include "replay/live_set.h"

namespace vramtrace {
namespace {

// An optimizer's state is published when the failed step has ended, and the walk comes later too.
void AddLaterLabels(Block& block, const OomSnapshot& failure, const Ledger& ledger) {
  const Block* later = ledger.Find(block);
  if (later != nullptr && later->labels.category == Category::kOptimizerState)
    block.labels = later->labels;
  const auto found = failure.kept.find(block.serial);
  block.labels.keeping = found != failure.kept.end() ? found->second : Keeping();
}

// The snapshots that the first pass took. Empty if it lacks one.
std::vector<Snapshot> KeptAtOutOfMemory(const ProcessAnalysis& process) {
  std::vector<Snapshot> snapshots;
  for (const auto& [device, account] : process.accounts) {
    if (!account->last_out_of_memory) continue;
    const OomSnapshot* kept = process.first_pass->LastOutOfMemory(device, *account);
    if (kept == nullptr) return {};
    snapshots.push_back(
        {&process, device, account, kept->request_us, kept->sample, Sorted(kept->blocks)});
    for (Block& block : snapshots.back().blocks)
      AddLaterLabels(block, *kept, process.replay->ledger());
  }
  return snapshots;
}

}  // namespace

BlockSum Snapshot::Total(Layer layer) const {
  BlockSum total;
  for (const Block& block : blocks) {
    if (!block.In(layer)) continue;
    ++total.blocks;
    total.bytes += block.bytes;
  }
  return total;
}

std::vector<Snapshot> TakeSnapshots(const Analysis& analysis, const ProcessAnalysis& process,
                                    const Moment& moment) {
  if (moment.kind == Moment::kOutOfMemory) {
    if (std::vector<Snapshot> kept = KeptAtOutOfMemory(process); !kept.empty()) return kept;
  }
  struct SoFar {
    MomentCutoff cutoff;
    LiveSet live;
  };
  std::map<Device, SoFar> devices;
  for (const auto& [device, account] : process.accounts) {
    if (moment.kind == Moment::kOutOfMemory && !account->last_out_of_memory) continue;
    devices.emplace(device,
                    SoFar{MomentCutoff(moment, process, device, analysis.selection.layer), {}});
  }
  if (devices.empty()) return {};
  uint64_t end_us = 0;
  ReplayAgain(analysis, process, [&](const Change& change) {
    end_us = std::max(end_us, change.event.time_us);
    const auto found = devices.find(change.block.device);
    if (found != devices.end() && found->second.cutoff.Admits(change))
      found->second.live.OnChange(change);
  });
  std::vector<Snapshot> snapshots;
  for (const auto& [device, account] : process.accounts) {
    const auto found = devices.find(device);
    if (found == devices.end()) continue;
    const auto& [cutoff, live] = found->second;
    snapshots.push_back({&process, device, account,
                         moment.kind == Moment::kEnd ? end_us : cutoff.time_us(), cutoff.sample(),
                         live.Blocks()});
  }
  return snapshots;
}

std::vector<Snapshot> TakeSnapshots(const Analysis& analysis, const Moment& moment,
                                    Helpers helpers) {
  std::vector<Snapshot> all;
  for (const ProcessAnalysis& process : analysis.processes) {
    if (process.is_helper && helpers == Helpers::kLeaveOut && moment.kind != Moment::kOutOfMemory)
      continue;
    for (Snapshot& snapshot : TakeSnapshots(analysis, process, moment))
      all.push_back(std::move(snapshot));
  }
  return all;
}

}  // namespace vramtrace

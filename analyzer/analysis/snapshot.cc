#include "analysis/snapshot.h"

#include <map>

#include "analysis/label_scout.h"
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

// For the moments whose blocks the first pass has kept. Returns false for any other.
bool FillFromFirstPass(Snapshot& snapshot, const Moment& moment, Layer layer) {
  const ProcessAnalysis& process = *snapshot.process;
  const Ledger& ledger = process.replay->ledger();
  const PeakNotes* peaks = process.first_pass->FindPeaks(snapshot.device);
  if (peaks == nullptr) return true;
  const auto take = [&](const MomentBlocks& kept) {
    snapshot.time_us = kept.time_us();
    snapshot.blocks = kept.Blocks(ledger, snapshot.device);
    return true;
  };

  if (moment.kind == Moment::kOutOfMemory) {
    const OomSnapshot* kept =
        process.first_pass->LastOutOfMemory(snapshot.device, *snapshot.account);
    if (kept == nullptr) return false;
    snapshot.time_us = kept->request_us;
    snapshot.sample = kept->sample;
    snapshot.blocks = kept->Blocks(ledger, snapshot.device);
    for (Block& block : snapshot.blocks) AddLaterLabels(block, *kept, ledger);
    return true;
  }
  if (moment.kind == Moment::kReservedPeak && peaks->reserved) return take(*peaks->reserved);
  if (moment.kind == Moment::kPeak) {
    if (layer == Layer::kInUse) return take(peaks->in_use);
    const Totals& totals = (*snapshot.account)[layer].totals();
    if (!process.first_kept || process.first_kept->time_us < totals.peak_us) return false;
    // The first moment of this layer's peak is gone, but a moment that was kept may be as high.
    const auto reaches_peak = [&](const MomentBlocks& kept) {
      return take(kept) && snapshot.Total(layer).bytes == totals.peak_bytes;
    };
    return reaches_peak(peaks->in_use) || (peaks->reserved && reaches_peak(*peaks->reserved));
  }

  uint64_t last_us = peaks->last_change_us;
  if (const std::optional<uint64_t> time_us = TimeOf(moment, process)) {
    if (*time_us < last_us) return false;
  } else {
    for (const PeakNotes& other : process.first_pass->devices())
      last_us = std::max(last_us, other.last_change_us);
  }
  snapshot.time_us = last_us;
  snapshot.blocks = ledger.BlocksOn(snapshot.device);
  return true;
}

// It reads on for a while after the moment, since a block's labels can come late.
void FillFromSecondPass(const Analysis& analysis, const std::vector<Snapshot*>& snapshots,
                        const Moment& moment) {
  struct Search {
    Snapshot* snapshot;
    MomentCutoff cutoff;
    MomentBlocks blocks = {};
  };
  const ProcessAnalysis& process = *snapshots.front()->process;
  const std::optional<uint64_t> deadline_us = TimeOf(moment, process);
  std::map<Device, Search> searches;
  uint64_t before_us = UINT64_MAX;
  for (Snapshot* snapshot : snapshots) {
    Search search{snapshot, {moment, process, snapshot->device, analysis.selection.layer}};
    search.blocks.Set(UINT64_MAX, deadline_us.value_or(0));
    before_us = std::min(before_us, search.cutoff.begin_before_us());
    searches.emplace(snapshot->device, std::move(search));
  }
  SecondPass pass(analysis, process, before_us);
  if (const std::optional<Checkpoint>& start = pass.start(); start && start->time_us >= before_us)
    throw MomentGone("that moment", process.info(), *start);

  const Ledger& ledger = pass.replay().ledger();
  const auto finish = [&] {
    for (auto& [device, search] : std::exchange(searches, {})) {
      search.snapshot->time_us = search.blocks.time_us();
      search.snapshot->blocks = search.blocks.Blocks(ledger, device);
      for (Block& block : search.snapshot->blocks) {
        if (const Block* at_end = process.replay->ledger().Find(block))
          block.labels = at_end->labels;
      }
    }
    pass.Stop();
  };
  size_t unreached = searches.size();
  uint64_t last_serial = UINT64_MAX;
  pass.Run([&](const Change& change) {
    if (const auto found = searches.find(change.block.device); found != searches.end()) {
      auto& [snapshot, cutoff, blocks] = found->second;
      const bool was_reached = cutoff.is_reached();
      const bool is_before = cutoff.Admits(change);
      if (!was_reached && cutoff.is_reached()) {
        blocks.Set(ledger.last_serial() - (!is_before && change.is_allocation() ? 1 : 0),
                   deadline_us.value_or(change.event.time_us));
        --unreached;
      }
      if (!is_before) blocks.Add(change);
    }
    if (unreached == 0 || change.event.time_us > deadline_us.value_or(UINT64_MAX))
      last_serial = std::min(last_serial, ledger.last_serial() + LabelScout::kAllocationsAhead);
    if (pass.is_at_last_change() || (change.is_call() && ledger.last_serial() > last_serial))
      finish();
  });
  finish();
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
  std::vector<Snapshot> snapshots;
  for (const auto& [device, account] : process.accounts) {
    if (moment.kind != Moment::kOutOfMemory || account->last_out_of_memory)
      snapshots.push_back({&process, device, account, 0, {}, {}});
  }
  std::vector<Snapshot*> unfilled;
  for (Snapshot& snapshot : snapshots) {
    if (!FillFromFirstPass(snapshot, moment, analysis.selection.layer))
      unfilled.push_back(&snapshot);
  }
  if (!unfilled.empty()) FillFromSecondPass(analysis, unfilled, moment);
  for (Snapshot& snapshot : snapshots) snapshot.blocks = Sorted(std::move(snapshot.blocks));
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

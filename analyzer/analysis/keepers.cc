#include "analysis/keepers.h"

#include <algorithm>

namespace vramtrace {
namespace {

using KeeperPath = std::vector<std::pair<uint32_t, const KeeperStep*>>;

Span Joined(Span a, Span b) { return {std::min(a.first, b.first), std::max(a.last, b.last)}; }

Keeper::How HowOf(const KeeperPath& path, const KeptBlocks& kept, bool garbage_is_stale) {
  if (path.empty()) return Keeper::kNative;
  const StepKind root = path.front().second->kind;
  const StepKind last = path.back().second->kind;
  if (root == StepKind::kCycle && !(garbage_is_stale && kept.cycles.length() == 0))
    return Keeper::kGarbage;
  if (last == StepKind::kTraceback) return Keeper::kException;
  if (last == StepKind::kGraph) return Keeper::kGraph;
  if (root == StepKind::kNative && path.size() == 1) return Keeper::kNative;
  return kept.reachable_bytes <= kept.bytes / 2 ? Keeper::kView : Keeper::kVariable;
}

// What grows is the innermost container. For garbage, it is whatever closes the cycle.
const StoringLine* FindStore(KeeperPath path, Keeper::How how, const Catalog& catalog) {
  const auto is = [](StepKind kind) {
    return [kind](const auto& step) { return step.second->kind == kind; };
  };
  if (how == Keeper::kGarbage) {
    path.erase(std::find_if(path.begin(), path.end(), is(StepKind::kCycleEnd)), path.end());
    for (const auto& [id, step] : path) {
      if (const StoringLine* store = catalog.FindStoringLine(id)) return store;
    }
    return nullptr;
  }
  std::erase_if(path, [](const auto& step) { return step.second->kind >= StepKind::kCycleEnd; });
  const auto container = std::find_if(path.rbegin(), path.rend(), [&is](const auto& step) {
    return is(StepKind::kItem)(step) || is(StepKind::kInside)(step);
  });
  if (container != path.rend()) {
    const StoringLine* store = catalog.FindStoringLine(container->first);
    if (store != nullptr || how != Keeper::kGraph) return store;
  }
  return path.empty() ? nullptr : catalog.FindStoringLine(path.back().first);
}

}  // namespace

void KeptBlocks::Add(const KeptBlocks& other) {
  blocks += other.blocks;
  seen_blocks += other.seen_blocks;
  bytes += other.bytes;
  reachable_bytes += other.reachable_bytes;
  model_bytes += other.model_bytes;
  born = Joined(born, other.born);
  cycles = Joined(cycles, other.cycles);
}

void KeeperTally::Add(const Block& block, Keeping keeping, uint64_t cycle) {
  if (keeping.path == 0) return;
  Add(keeping.path, {1,
                     1,
                     block.bytes,
                     keeping.reachable_bytes != 0 ? keeping.reachable_bytes : block.bytes,
                     block.labels.category <= Category::kOptimizerState ? block.bytes : 0,
                     {block.serial, block.serial},
                     {cycle, cycle}});
}

void KeeperTally::Add(uint32_t path, const KeptBlocks& blocks) {
  by_path_[path].Add(blocks);
  bytes_ += blocks.bytes;
}

bool IsGarbage(uint32_t path, const Catalog& catalog) {
  const KeeperPath steps = catalog.KeeperPath(path);
  return !steps.empty() && steps.front().second->kind == StepKind::kCycle;
}

std::vector<Keeper> FindKeepers(const KeeperTally& tally, const Replay& replay,
                                bool garbage_is_stale) {
  const Catalog& catalog = replay.catalog();
  std::vector<Keeper> keepers;
  for (const auto& [id, kept] : tally.by_path()) {
    const KeeperPath path = catalog.KeeperPath(id);
    Keeper& keeper = keepers.emplace_back(Keeper{id, HowOf(path, kept, garbage_is_stale), kept});
    const StoringLine* store = FindStore(path, keeper.how, catalog);
    if (store == nullptr) continue;
    Site& site = keeper.store.emplace();
    site.symbol = {"", store->file, store->line};
    site.cell = catalog.CellName(store->file);
    if (const SourceLine* source = catalog.FindSource(store->file, store->line))
      site.source = source->text;
  }
  std::stable_sort(keepers.begin(), keepers.end(),
                   [](const Keeper& a, const Keeper& b) { return a.kept.bytes > b.kept.bytes; });
  return keepers;
}

}  // namespace vramtrace

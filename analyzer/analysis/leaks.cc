#include "analysis/leaks.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/reserved.h"

namespace vramtrace {
namespace {

constexpr uint64_t kMinorBytes = 4 << 20;

void AddPart(Leak& leak, const BlockSum& part) {
  if (leak.parts.empty() || part.example.bytes > leak.largest.bytes) leak.largest = part.example;
  leak.blocks += part.blocks;
  leak.bytes += part.bytes;
  leak.parts.push_back(part);
}

const Account* AccountOf(const ProcessAnalysis& process, Device device) {
  for (const auto& [selected, account] : process.accounts) {
    if (selected == device) return account;
  }
  return nullptr;
}

// Beside a GPU the CPU may hold next to nothing, which does not make a few scalars there serious.
bool IsMinor(const Leak& leak, const ProcessAnalysis& process) {
  uint64_t peak = 0;
  for (const auto& [device, account] : process.replay->ledger().accounts()) {
    if (device == leak.device || !leak.device.has_priority())
      peak = std::max(peak, account.peak_in_use());
  }
  return leak.bytes < kMinorBytes && 10 * leak.bytes < peak;
}

// A variable that has only the latest turn's blocks is not what keeps the others.
std::map<uint32_t, KeptBlocks> LastingPaths(const Suspect& suspect, const KeeperTally& found) {
  const bool is_replaced =
      suspect.blocks.size() <= 2 && suspect.blocks.front().blocks <= 2 && suspect.stack->freed > 0;
  std::map<uint32_t, KeptBlocks> paths = found.by_path();
  if (!is_replaced && suspect.kind != LeakKind::kGarbage)
    std::erase_if(paths, [&suspect](const auto& path) {
      return suspect.growth.loop->turns.CountIn(path.second.born) < 2;
    });
  return paths;
}

// The survivors that came after a walk are taken to be kept as those before it were.
void AddKept(const Suspect& suspect, const FirstPassObserver& first_pass, KeeperTally& tally) {
  const StackKeepers* found =
      suspect.stack != nullptr ? first_pass.FindKeepers(*suspect.stack) : nullptr;
  if (found == nullptr) return;
  std::map<uint32_t, KeptBlocks> paths = LastingPaths(suspect, found->in_use);
  if (suspect.kind == LeakKind::kGarbage || paths.empty())
    paths = LastingPaths(suspect, found->garbage);
  Leak all;
  for (const BlockSum& part : suspect.blocks) AddPart(all, part);
  KeptBlocks seen;
  for (const auto& [path, kept] : paths) seen.Add(kept);
  const bool went_on =
      suspect.kind == LeakKind::kGarbage ||
      suspect.growth.loop->turns.CountIn({seen.born.last, suspect.stack->allocated.last}) >= 2;
  const auto scaled = [](uint64_t part, uint64_t of, uint64_t to) {
    return static_cast<uint64_t>(static_cast<double>(part) / static_cast<double>(of) *
                                 static_cast<double>(to));
  };
  for (auto& [path, kept] : paths) {
    if (went_on && seen.bytes > 0 && seen.bytes < all.bytes) {
      kept.blocks = scaled(kept.blocks, seen.blocks, all.blocks);
      kept.reachable_bytes = scaled(kept.reachable_bytes, seen.bytes, all.bytes);
      kept.bytes = scaled(kept.bytes, seen.bytes, all.bytes);
    }
    tally.Add(path, kept);
  }
}

// One row for each line, caller and loop.
std::vector<Leak> JoinByLine(const ProcessAnalysis& process, const std::vector<Suspect>& suspects,
                             Growth::Verdict verdict, TellingFrames& frames) {
  struct Row {
    Leak leak;
    double bytes_per_step = 0;
    uint64_t heaviest = 0;  // Of its stacks.
    KeeperTally kept;
  };
  std::map<std::tuple<Device, SiteId, LeakKind, uint64_t, bool, std::string, uint64_t>, Row> rows;
  for (const Suspect& suspect : suspects) {
    const Growth& growth = suspect.growth;
    const Block& example = suspect.blocks.front().example;
    if (growth.verdict != verdict || AccountOf(process, example.device) == nullptr) continue;
    const std::optional<TellingFrame> frame =
        suspect.stack != nullptr ? frames.Of(*suspect.stack) : std::nullopt;
    const Site caller = frame && frame->is_caller ? frame->site : Site();
    Row& row =
        rows[{example.device, example.site, suspect.kind,
              growth.is_per_epoch ? growth.steps : growth.loop->turns.count(), growth.is_per_epoch,
              caller.symbol.file, caller.has_line() ? caller.symbol.line : caller.offset}];
    Leak& leak = row.leak;
    const uint64_t before = leak.bytes;
    for (const BlockSum& part : suspect.blocks) AddPart(leak, part);
    row.bytes_per_step += suspect.bytes_per_step;
    AddKept(suspect, *process.first_pass, row.kept);
    if (leak.bytes - before < row.heaviest) continue;
    row.heaviest = leak.bytes - before;
    leak.kind = suspect.kind;
    leak.device = example.device;
    leak.site = example.site;
    leak.frame = frame;
    leak.steps = growth.steps;
    leak.is_per_epoch = growth.is_per_epoch;
  }

  std::vector<Leak> leaks;
  for (auto& [key, row] : rows) {
    Leak& leak = leaks.emplace_back(std::move(row.leak));
    if (leak.frame && !leak.frame->is_caller && 10 * row.heaviest < 9 * leak.bytes)
      leak.frame.reset();
    leak.bytes_per_step =
        static_cast<uint64_t>(std::clamp(std::round(row.bytes_per_step), 1.0, 1e19));
    leak.is_minor = IsMinor(leak, process);
    leak.keepers = FindKeepers(row.kept, *process.replay, leak.kind != LeakKind::kGarbage);
  }
  return leaks;
}

// Blocks that stay leave gaps between them, so the cache grows with a leak, and goes with it.
void DropExplainedCaches(std::vector<Leak>& leaks) {
  std::map<Device, uint64_t> leaked;
  for (const Leak& leak : leaks) {
    if (leak.kind != LeakKind::kReserved) leaked[leak.device] += leak.bytes;
  }
  std::erase_if(leaks, [&leaked](const Leak& leak) {
    return leak.kind == LeakKind::kReserved && leak.bytes / 2 < leaked[leak.device];
  });
}

// Garbage is left out: the collector comes before it fills the device, or it does not.
void ForeseeFullDevices(const ProcessAnalysis& process, std::vector<Leak>& leaks) {
  const auto loop_of = [](const Leak& leak) { return std::pair(leak.device, leak.is_per_epoch); };
  std::map<std::pair<Device, bool>, uint64_t> rates;
  for (const Leak& leak : leaks) {
    if (leak.kind != LeakKind::kGarbage) rates[loop_of(leak)] += leak.bytes_per_step;
  }
  for (Leak& leak : leaks) {
    const Account* account = AccountOf(process, leak.device);
    if (leak.kind == LeakKind::kGarbage || account == nullptr) continue;
    const std::optional<DeviceSample>& sample = account->footprint.fullest();
    if (!sample || sample->capacity_bytes == 0) continue;
    // A framework keeps to its arena, in which all that is free can be used.
    const std::optional<Block> arena = FindPreallocation(*account);
    const bool sees_blocks =
        account->largest_arena && account->largest_arena->role == Role::kSegment;
    uint64_t taken =
        sees_blocks ? account->peak_in_use() : (*account)[Layer::kDriver].totals().peak_bytes;
    uint64_t room = sample->capacity_bytes;
    if (arena && sees_blocks) {
      room = arena->bytes;
    } else {
      taken += account->footprint.remainder().value_or(Footprint::Remainder{}).bytes +
               sample->used_bytes - std::min(sample->used_bytes, sample->process_bytes);
    }
    leak.steps_until_full =
        (room - std::min(room, taken)) / std::max<uint64_t>(rates[loop_of(leak)], 1);
  }
}

// Only for a native program that exited. Python frees in its teardown, which is not replayed, and a
// program that was killed had no chance to free.
void AddUnfreed(const ProcessAnalysis& process, std::vector<Leak>& leaks) {
  if (process.replay->sites().saw_python() || process.outcome.state != Outcome::kExited) return;
  std::map<std::pair<Device, SiteId>, BlockSums> lines;
  process.replay->ledger().ForEachBlock([&](const Block& block) {
    if (!IsInUse(block.role) || block.is_adopted || AccountOf(process, block.device) == nullptr)
      return;
    const GroupIds ids(block.native_stack, block.shape != 0 ? ~uint64_t{block.shape} : block.bytes);
    BlockSum& sum =
        lines[{block.device, block.site}].try_emplace(ids, BlockSum{block}).first->second;
    ++sum.blocks;
    sum.bytes += block.bytes;
  });
  for (const Leak& leak : leaks) lines.erase({leak.device, leak.site});
  for (const auto& [line, sums] : lines) {
    Leak& leak = leaks.emplace_back(Leak{LeakKind::kUnfreed, line.first, line.second});
    for (const auto& [ids, sum] : sums) AddPart(leak, sum);
  }
}

void PutWorstFirst(std::vector<Leak>& leaks) {
  std::stable_sort(leaks.begin(), leaks.end(),
                   [](const Leak& a, const Leak& b) { return a.severity() > b.severity(); });
}

}  // namespace

Leaks::Verdict Leaks::verdict() const {
  if (alarm() != nullptr || host_bytes_per_step()) return kGrowing;
  return steps > kFewestTurns && undecided.empty() && !host ? kNothingGrows : kCannotTell;
}

Leaks FindLeaks(const ProcessAnalysis& process, const UserCode& user_code) {
  const Replay& replay = *process.replay;
  const FirstPassObserver& first_pass = *process.first_pass;
  const Suspects suspects = FindSuspects(replay, first_pass.loops(), first_pass.histories());
  TellingFrames frames(replay, user_code, first_pass.histories(), suspects.all);

  Leaks leaks{&process};
  leaks.lines = JoinByLine(process, suspects.all, Growth::kSteady, frames);
  leaks.undecided = JoinByLine(process, suspects.all, Growth::kUndecided, frames);
  std::erase_if(leaks.undecided, [](const Leak& leak) { return leak.is_minor; });
  DropExplainedCaches(leaks.lines);
  ForeseeFullDevices(process, leaks.lines);
  AddUnfreed(process, leaks.lines);
  PutWorstFirst(leaks.lines);
  PutWorstFirst(leaks.undecided);

  if (const Loop* loop = suspects.main_loop) {
    leaks.steps = loop->turns.count();
    leaks.host = FindHostGrowth(replay.host_samples(), *loop, first_pass.loops());
  } else if (!leaks.lines.empty() && leaks.lines.front().grows()) {
    leaks.steps = leaks.lines.front().steps;
  }
  return leaks;
}

std::vector<Leaks> FindLeaks(const Analysis& analysis) {
  std::vector<Leaks> all;
  for (const ProcessAnalysis& process : analysis.processes) {
    if (process.info().pid != 0) all.push_back(FindLeaks(process, analysis.selection.user_code));
  }
  const auto worst = [](const Leaks& leaks) {
    return std::tuple(
        leaks.verdict() == Leaks::kGrowing, !leaks.process->is_helper,
        leaks.lines.empty() ? std::nullopt : std::optional(leaks.lines.front().severity()),
        leaks.host_bytes_per_step(), leaks.process->used_gpu());
  };
  std::stable_sort(all.begin(), all.end(),
                   [&worst](const Leaks& a, const Leaks& b) { return worst(a) > worst(b); });
  return all;
}

}  // namespace vramtrace

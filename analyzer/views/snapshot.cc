#include "views/snapshot.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "replay/live_set.h"
#include "views/text.h"

namespace vramtrace {
namespace {

// The shim names one stack or shape twice if its tables start afresh, so keys are texts, not ids.
class Keys {
 public:
  Keys(const Replay& replay, GroupBy by) : replay_(replay), by_(by) {}

  std::string Of(const Block& block) {
    if (by_ == GroupBy::kLine) return std::to_string(block.site);
    if (by_ == GroupBy::kShape) {
      return FormatContents(block, replay_) + (block.shape == 0 ? std::to_string(block.bytes) : "");
    }
    const auto [known, is_new] = stack_keys_.try_emplace({block.native_stack, block.python_stack});
    if (!is_new) return known->second;
    std::string text;
    for (const StackEntry& entry : StackOf(block, replay_.catalog())) {
      text += fmt::format("{}:{} {}+{}\n", entry.symbol.file, entry.symbol.line, entry.module,
                          entry.offset);
    }
    return known->second = std::to_string(
               stack_numbers_.try_emplace(text, stack_numbers_.size()).first->second);
  }

 private:
  const Replay& replay_;
  GroupBy by_;
  std::map<std::pair<uint32_t, uint32_t>, std::string> stack_keys_;
  std::map<std::string, size_t> stack_numbers_;
};

std::string FormatStack(const BlockGroup& group, const Replay& replay) {
  std::vector<std::vector<std::string>> rows;
  for (const StackEntry& entry : StackOf(*group.largest, replay.catalog())) {
    const SourceLine* source = replay.catalog().FindSource(entry.symbol.file, entry.symbol.line);
    rows.push_back({"  " + FormatPlace({entry, ""}, replay.process()),
                    source != nullptr ? Printable(source->text) : ""});
  }
  return fmt::format("  {} in {}; the largest is {}\n{}", FormatBytes(group.bytes),
                     FormatCount(group.blocks, "block"), FormatContents(*group.largest, replay),
                     FormatTable(rows, 0));
}

// Empty if one of them takes another replay.
std::vector<Snapshot> KeptAtOutOfMemory(const ProcessAnalysis& process) {
  std::vector<Snapshot> snapshots;
  for (const auto& [device, account] : process.accounts) {
    if (!account->last_out_of_memory) continue;
    const Watch::Scene* scene = process.watch->LastOutOfMemory(device, *account);
    if (scene == nullptr) return {};
    snapshots.push_back(
        {&process, device, account, scene->request_us, scene->sample, Sorted(scene->blocks)});
  }
  return snapshots;
}

}  // namespace

std::vector<Snapshot> TakeSnapshots(const Analysis& analysis, const ProcessAnalysis& process,
                                    const Moment& moment) {
  if (moment.kind == Moment::kOutOfMemory) {
    if (std::vector<Snapshot> kept = KeptAtOutOfMemory(process); !kept.empty()) return kept;
  }
  struct Taking {
    Until until;
    LiveSet live;
  };
  std::map<Device, Taking> takings;
  for (const auto& [device, account] : process.accounts) {
    if (moment.kind == Moment::kOutOfMemory && !account->last_out_of_memory) continue;
    takings.emplace(device, Taking{Until(moment, process, device, analysis.selection.layer), {}});
  }
  if (takings.empty()) return {};
  uint64_t end_us = 0;
  ReplayAgain(analysis, process, [&](const Change& change) {
    end_us = std::max(end_us, change.event.time_us);
    const auto found = takings.find(change.block.device);
    if (found != takings.end() && found->second.until.Admits(change))
      found->second.live.OnChange(change);
  });
  std::vector<Snapshot> snapshots;
  for (const auto& [device, account] : process.accounts) {
    const auto found = takings.find(device);
    if (found == takings.end()) continue;
    const auto& [until, live] = found->second;
    snapshots.push_back({&process, device, account,
                         moment.kind == Moment::kEnd ? end_us : until.time_us(), until.sample(),
                         live.Blocks()});
  }
  return snapshots;
}

std::vector<BlockGroup> Group(const Snapshot& snapshot, Layer layer, GroupBy by) {
  Keys keys(*snapshot.process->replay, by);
  std::map<std::string, size_t> indexes;
  std::set<std::pair<size_t, SiteId>> lines;
  std::vector<BlockGroup> groups;
  for (const Block& block : snapshot.blocks) {
    if (!block.In(layer)) continue;
    const auto [index, is_new] = indexes.try_emplace(keys.Of(block), groups.size());
    if (is_new) groups.push_back({&block});
    BlockGroup& group = groups[index->second];
    group.bytes += block.bytes;
    ++group.blocks;
    group.oldest_us = std::max(group.oldest_us, snapshot.AgeOf(block));
    if (lines.emplace(index->second, block.site).second) ++group.lines;
  }
  std::stable_sort(groups.begin(), groups.end(),
                   [](const BlockGroup& a, const BlockGroup& b) { return a.bytes > b.bytes; });
  return groups;
}

std::vector<StackEntry> StackOf(const Block& block, const Catalog& catalog) {
  return block.python_stack != 0 ? catalog.PythonStack(block.python_stack).frames
                                 : catalog.Stack(block.native_stack);
}

std::string FormatContents(const Block& block, const Replay& replay) {
  const std::string shape = FormatShape(replay.catalog().FindShape(block.shape));
  return shape.empty() ? Printable(SourceName(block.role, block.name, replay.sites())) : shape;
}

std::string FormatGroups(const Snapshot& snapshot, Layer layer, GroupBy by, size_t limit) {
  const Replay& replay = *snapshot.process->replay;
  const std::vector<BlockGroup> groups = Group(snapshot, layer, by);
  if (groups.empty()) return {};
  const size_t shown = std::min(limit, groups.size());
  std::string stacks;
  std::vector<std::vector<std::string>> rows = {
      {"held", "blocks", "oldest", by == GroupBy::kLine ? "largest" : "shape", "line"}};
  for (size_t i = 0; i < shown; ++i) {
    const BlockGroup& group = groups[i];
    if (by == GroupBy::kStack) stacks += FormatStack(group, replay);
    const Site& site = replay.sites()[group.largest->site];
    rows.push_back(
        {FormatBytes(group.bytes), FormatCount(group.blocks), FormatDuration(group.oldest_us),
         FormatContents(*group.largest, replay),
         group.lines == 1 ? FormatPlace(site, replay.process()) : FormatCount(group.lines, "line"),
         group.lines == 1 ? Printable(site.source) : ""});
  }
  constexpr std::array kNouns = {"line", "shape", "stack"};
  return (by == GroupBy::kStack ? stacks : FormatTable(rows, 3)) +
         FormatLeftOut(groups.size() - shown, kNouns.at(static_cast<size_t>(by)));
}

}  // namespace vramtrace

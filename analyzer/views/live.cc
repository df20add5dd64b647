#include "views/live.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "analysis/strides.h"
#include "command/output.h"
#include "command/view_options.h"
#include "format/contents.h"
#include "format/groups.h"
#include "format/json.h"
#include "format/moment.h"
#include "format/names.h"
#include "format/notes.h"
#include "format/out_of_memory.h"
#include "format/table.h"
#include "format/text.h"
#include "run/walk_request.h"

namespace vramtrace {
namespace {

using json::Json;
using json::OrNull;

constexpr size_t kRowsShown = 24;
constexpr size_t kStacksShown = 3;
constexpr size_t kDevicesShown = 4;

std::string FormatLayout(const Shape* shape) {
  if (shape == nullptr) return {};
  if (IsContiguous(*shape)) return "contiguous";
  return fmt::format("strides ({})", fmt::join(shape->strides, ", "));
}

std::string FormatOperator(const Block& block, const Replay& replay) {
  const PythonFrames stack = replay.catalog().PythonStack(block.python_stack);
  std::string text = stack.operator_name;
  if (!stack.node.empty()) text += (text.empty() ? "" : " in ") + stack.node;
  if (const std::optional<Site> forward = replay.sites().ForwardLine(stack)) {
    text += " for " + FormatPlace(*forward, replay.process());
  }
  return Printable(text);
}

std::string FormatBlocks(const Snapshot& snapshot, Layer layer, size_t limit) {
  const Replay& replay = snapshot.replay();
  Rows rows = {{"bytes", "age", "element", "what", "category", "name", "module", "layout",
                "address", "operator", "line"}};
  size_t left_out = 0;
  for (const Block& block : snapshot.blocks) {
    if (!block.In(layer)) continue;
    if (rows.size() > limit) {
      ++left_out;
      continue;
    }
    const Shape* shape = replay.catalog().FindShape(block.shape);
    const Site& site = replay.sites()[block.site];
    const std::string name = block.api == Api::kPool ? TensorName(block, replay.catalog()) : "";
    rows.push_back(
        {FormatBytes(block.bytes),
         (block.is_adopted ? ">" : "") + FormatDuration(snapshot.AgeAt(block.allocated_us)),
         shape != nullptr && shape->item_bytes != 0 ? FormatBytes(shape->item_bytes) : "",
         FormatContents(block, replay),
         replay.ledger().has_categories() ? std::string(CategoryName(block.labels.category)) : "",
         shape != nullptr ? Printable(name) : "",
         block.labels.member != 0 && name.empty() ? FormatModule(block, replay.catalog()) : "",
         FormatLayout(shape), fmt::format("{:#x}", block.address), FormatOperator(block, replay),
         FormatPlace(site, replay.process()), Printable(site.source)});
  }
  DropEmptyColumns(rows);
  return FormatTable(rows, 2) + FormatLeftOut(left_out, "block");
}

// The devices that have something to show, those that matter most first.
std::vector<Snapshot> SnapshotsToShow(const Analysis& analysis, const Moment& moment) {
  const Layer layer = analysis.selection.layer;
  std::vector<Snapshot> snapshots = TakeSnapshots(analysis, moment, Helpers::kLeaveOut);
  std::erase_if(snapshots, [&](const Snapshot& snapshot) {
    return moment.kind != Moment::kOutOfMemory && snapshot.Total(layer).blocks == 0;
  });
  const auto weight = [layer](const Snapshot& snapshot) {
    return std::pair(snapshot.device.has_priority(), snapshot.Total(layer).bytes);
  };
  std::stable_sort(
      snapshots.begin(), snapshots.end(),
      [&weight](const Snapshot& a, const Snapshot& b) { return weight(a) > weight(b); });
  return snapshots;
}

Json BlockJson(const Snapshot& snapshot, const Block& block) {
  const Replay& replay = snapshot.replay();
  const Shape* shape = replay.catalog().FindShape(block.shape);
  const PythonFrames stack = replay.catalog().PythonStack(block.python_stack);
  const Json forward = json::Place(replay.sites().ForwardLine(stack).value_or(Site()));
  Json row = json::Whose(*snapshot.process, snapshot.device);
  row.update({{"address", fmt::format("{:#x}", block.address)}, {"bytes", block.bytes}});
  row.update(json::Tensor(shape));
  row.update(
      {{"element_bytes",
        shape != nullptr && shape->item_bytes != 0 ? Json(shape->item_bytes) : Json()},
       {"strides", shape != nullptr ? Json(StridesOf(*shape)) : Json()},
       {"contiguous", shape != nullptr ? Json(IsContiguous(*shape)) : Json()},
       {"age_us", block.is_adopted ? json::Json() : json::Json(snapshot.AgeAt(block.allocated_us))},
       {"from", OrNull(std::string(SourceName(block, replay.sites())))}});
  row.update(json::Place(replay.sites()[block.site]));
  row.update({{"category", CategoryKey(block.labels.category)},
              {"module_path", json::ModulePath(block, replay.catalog())},
              {"name", OrNull(TensorName(block, replay.catalog()))}});
  row.update(GroupKeysJson(block, replay, GroupBy::kKeeper));
  row.update({{"operator", OrNull(stack.operator_name)},
              {"node", OrNull(stack.node)},
              {"forward_file", forward["file"]},
              {"forward_line", forward["line"]}});
  return row;
}

Json GroupJson(const Snapshot& snapshot, const BlockGroup& group, GroupBy by) {
  const Replay& replay = snapshot.replay();
  Json row = json::Whose(*snapshot.process, snapshot.device);
  row.update({{"blocks", group.blocks}, {"bytes", group.bytes}});
  row.update(json::Tensor(replay.catalog().FindShape(group.largest.shape)));
  row.update(json::Place(group.lines == 1 ? replay.sites()[group.largest.site] : Site()));
  if (by == GroupBy::kStack) {
    row["stack"] = json::Stack(StackOf(group.largest, replay.catalog()));
  } else if (by != GroupBy::kLine && by != GroupBy::kShape) {
    row["group"] = FormatGroup(group.largest, replay, by);
  }
  row.update(GroupKeysJson(group.largest, replay, by));
  return row;
}

Json LargestFirst(std::vector<Json> rows) {
  std::stable_sort(rows.begin(), rows.end(),
                   [](const Json& a, const Json& b) { return a["bytes"] > b["bytes"]; });
  return rows;
}

}  // namespace

std::string FormatLive(const Analysis& analysis, const LiveOptions& options, Style style) {
  const Layer layer = analysis.selection.layer;
  const bool ran_out = options.moment.kind == Moment::kOutOfMemory;
  const std::vector<Snapshot> snapshots = SnapshotsToShow(analysis, options.moment);
  const size_t shown = options.all ? snapshots.size() : std::min(snapshots.size(), kDevicesShown);
  size_t limit = options.by == GroupBy::kStack ? kStacksShown : kRowsShown / (ran_out ? 3 : 1);
  limit = options.all ? SIZE_MAX : std::max<size_t>(limit / std::max<size_t>(shown, 1), 1);

  std::string text =
      snapshots.empty() ? "nothing is live " + FormatMoment(options.moment) + '\n' : "";
  for (const Snapshot& snapshot : std::span(snapshots).first(shown)) {
    const BlockSum total = snapshot.Total(layer);
    if (!text.empty()) text += '\n';
    if (ran_out) text += FormatOutOfMemory(ExplainOutOfMemory(snapshot), limit, style) + '\n';
    text += style.Heading(fmt::format("{}  {} in {} {}",
                                      DeviceLabel(*snapshot.process, snapshot.device),
                                      FormatBytes(total.bytes), FormatCount(total.blocks, "block"),
                                      FormatMoment(options.moment))) +
            '\n';
    if (total.blocks == 0) continue;
    if (options.by == GroupBy::kModule) {
      text += FormatModuleTree(snapshot.blocks, layer, snapshot.replay().catalog(), limit);
      continue;
    }
    text += options.by
                ? FormatGroups(snapshot, snapshot.Sum(layer, *options.by), *options.by, limit)
                : FormatBlocks(snapshot, layer, limit);
  }
  return text + FormatLeftOut(snapshots.size() - shown, "device") + FormatNotes(analysis, style);
}

std::string LiveJson(const Analysis& analysis, const LiveOptions& options) {
  const Layer layer = analysis.selection.layer;
  std::vector<Json> blocks;
  std::vector<Json> groups;
  Json ran_out = Json::array();
  for (const Snapshot& snapshot : TakeSnapshots(analysis, options.moment, Helpers::kInclude)) {
    for (const Block& block : snapshot.blocks) {
      if (block.In(layer)) blocks.push_back(BlockJson(snapshot, block));
    }
    if (options.moment.kind == Moment::kOutOfMemory)
      ran_out.push_back(OutOfMemoryJson(ExplainOutOfMemory(snapshot)));
    if (!options.by) continue;
    for (const BlockGroup& group : snapshot.Sum(layer, *options.by))
      groups.push_back(GroupJson(snapshot, group, *options.by));
  }
  return json::Dump(analysis,
                    {{"blocks", LargestFirst(std::move(blocks))},
                     {"groups", OrNull(options.by.has_value(), LargestFirst(std::move(groups)))},
                     {"out_of_memory", OrNull(!ran_out.empty(), ran_out)}});
}

int LiveCommand(CommandLine& line) {
  ViewOptions options(line, {.at = ViewTakes::kAnyMoment, .by = "Sum the blocks"});
  bool all = false;
  AddAll(line, all);
  if (!options.Parse()) return 0;
  const LiveOptions live{options.moment.value_or(Moment()), options.by, all};
  if (options.by == GroupBy::kKeeper && live.moment.kind == Moment::kEnd) {
    if (const size_t silent = DemandWalks(options.FindRun().traces); silent > 0)
      spdlog::warn(
          "{} did not look for keepers; a process does so only when it next makes a tensor",
          silent == 1 ? "a process" : FormatCount(silent) + " processes");
  }
  const Analysis analysis = options.Load();
  RequireMoment(analysis, live.moment);
  Output output;
  return output.Finish(options.json ? LiveJson(analysis, live)
                                    : FormatLive(analysis, live, output.style()));
}

}  // namespace vramtrace

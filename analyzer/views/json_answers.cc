// The JSON of live, leaks, stats and diff.
#include <fmt/format.h>

#include <algorithm>

#include "views/json.h"
#include "views/json_parts.h"
#include "views/leaks.h"
#include "views/text.h"

namespace vramtrace {
namespace {

using namespace json;  // NOLINT(google-build-using-namespace)

Json Whose(const ProcessAnalysis& process, Device device) {
  return {{"pid", Pid(process)}, {"device", NameOf(device)}};
}

Json LiveBlock(const Snapshot& snapshot, const Block& block) {
  const Replay& replay = *snapshot.process->replay;
  const Shape* shape = replay.catalog().FindShape(block.shape);
  const PythonFrames stack = replay.catalog().PythonStack(block.python_stack);
  const Json forward = Place(replay.sites().ForwardLine(stack).value_or(Site()));
  Json row = With(Whose(*snapshot.process, snapshot.device),
                  {{"address", fmt::format("{:#x}", block.address)}, {"bytes", block.bytes}});
  row.update(Tensor(shape));
  row.update({{"element_bytes", shape != nullptr ? Json(shape->item_bytes) : Json()},
              {"strides", shape != nullptr ? Json(StridesOf(*shape)) : Json()},
              {"contiguous", shape != nullptr ? Json(IsContiguous(*shape)) : Json()},
              {"age_us", snapshot.AgeOf(block)},
              {"from", OrNull(std::string(SourceName(block.role, block.name, replay.sites())))}});
  row.update(Place(replay.sites()[block.site]));
  return With(std::move(row), {{"operator", OrNull(stack.operator_name)},
                               {"node", OrNull(stack.node)},
                               {"forward_file", forward["file"]},
                               {"forward_line", forward["line"]}});
}

Json LiveGroup(const Snapshot& snapshot, const BlockGroup& group, GroupBy by) {
  const Replay& replay = *snapshot.process->replay;
  const Block& largest = *group.largest;
  Json row = With(Whose(*snapshot.process, snapshot.device),
                  {{"blocks", group.blocks}, {"bytes", group.bytes}});
  row.update(Tensor(replay.catalog().FindShape(largest.shape)));
  row.update(Place(group.lines == 1 ? replay.sites()[largest.site] : Site()));
  if (by != GroupBy::kStack) return row;
  row["stack"] = Json::array();
  for (const StackEntry& entry : StackOf(largest, replay.catalog())) {
    Json frame = With(Place({entry, ""}), {{"module", OrNull(entry.module)}});
    frame.erase("source");
    row["stack"].push_back(std::move(frame));
  }
  return row;
}

Json LargestFirst(std::vector<Json> rows) {
  std::stable_sort(rows.begin(), rows.end(),
                   [](const Json& a, const Json& b) { return a["bytes"] > b["bytes"]; });
  return rows;
}

Json DiffRow(const DiffLine& line) {
  Json row = Place(*line.latest.site);
  row.erase("line");
  for (const auto& [suffix, side] :
       {std::pair("_before", line.before), std::pair("_after", line.after)}) {
    Json figures = {{"line", side ? Place(*side->site)["line"] : Json()},
                    {"bytes", side ? Json(side->bytes) : Json()}};
    figures.update(Tensor(side ? side->largest : nullptr));
    for (const auto& figure : figures.items()) row[figure.key() + suffix] = figure.value();
  }
  return row;
}

}  // namespace

std::string LiveJson(const Analysis& analysis, const LiveOptions& options) {
  const Layer layer = analysis.selection.layer;
  std::vector<Json> blocks;
  std::vector<Json> groups;
  Json ran_out = Json::array();
  for (const Snapshot& snapshot : TakeSnapshots(analysis, options.moment, true)) {
    for (const Block& block : snapshot.blocks) {
      if (block.In(layer)) blocks.push_back(LiveBlock(snapshot, block));
    }
    if (options.moment.kind == Moment::kOutOfMemory)
      ran_out.push_back(Verdict(OutOfMemory(snapshot)));
    if (!options.by) continue;
    for (const BlockGroup& group : Group(snapshot, layer, *options.by))
      groups.push_back(LiveGroup(snapshot, group, *options.by));
  }
  return Dump(analysis,
              {{"blocks", LargestFirst(std::move(blocks))},
               {"groups", OrNull(options.by.has_value(), LargestFirst(std::move(groups)))},
               {"out_of_memory", OrNull(!ran_out.empty(), ran_out)}});
}

std::string LeaksJson(const Analysis& analysis) {
  std::vector<std::pair<const ProcessAnalysis*, Leak>> all;
  Json loops = Json::array();
  for (const Leaks& found : FindLeaks(analysis)) {
    for (const Leak& leak : found.lines) all.emplace_back(found.process, leak);
    loops.push_back({{"pid", Pid(*found.process)},
                     {"steps", OrNull(found.loop.has_value(), found.loop.value_or(Loop()).steps)},
                     {"host_bytes_per_step", OrNull(found.host_bytes_per_step)}});
  }
  std::stable_sort(all.begin(), all.end(), [](const auto& a, const auto& b) {
    return a.second.severity() > b.second.severity();
  });
  Json leaks = Json::array();
  for (const auto& [process, leak] : all) {
    Json row = With(Whose(*process, leak.device), Place(process->replay->sites()[leak.site]));
    row.update({{"kind", leak.bytes_per_step ? "growing" : "unfreed"},
                {"blocks", leak.blocks},
                {"bytes", leak.bytes},
                {"bytes_per_step", OrNull(leak.bytes_per_step)}});
    leaks.push_back(With(std::move(row), Tensor(process->replay->catalog().FindShape(leak.shape))));
  }
  return Dump(analysis, {{"leaks", std::move(leaks)}, {"loops", std::move(loops)}});
}

std::string StatsJson(const Stats& stats, const Analysis& analysis) {
  Json view = Whose(*stats.subject.process, stats.subject.device);
  for (const auto& [name, pools] : stats.Counters()) {
    for (const auto& [pool, counter] : pools->ByName()) {
      const std::string key = fmt::format("{}.{}.", name, pool);
      view.update({{key + "current", counter->current},
                   {key + "peak", counter->peak},
                   {key + "allocated", counter->allocated},
                   {key + "freed", counter->freed}});
    }
  }
  for (const auto& [name, count] : stats.Counts()) view[name] = count;
  view.update({{"capacity_bytes", OrNull(stats.capacity)},
               {"ratios_at", stats.ratios_at.text},
               {"fragmentation", OrNull(stats.fragmentation)},
               {"utilisation", OrNull(stats.utilisation)},
               {"reservation", OrNull(stats.reservation)},
               {"waste", OrNull(stats.waste)},
               {"advice", stats.advice}});
  return Dump(analysis, view);
}

std::string DiffJson(const Diff& diff, const Analysis& before, const Analysis& after) {
  Json lines = Json::array();
  for (const DiffLine& line : diff.lines) lines.push_back(DiffRow(line));
  const auto device = [](const std::optional<Contender>& run) {
    return run ? NameOf(run->device) : Json();
  };
  return Dump({{"complete", before.complete && after.complete},
               {"lost_events", before.lost_events + after.lost_events},
               {"run_before", std::filesystem::absolute(before.name).native()},
               {"run_after", std::filesystem::absolute(after.name).native()},
               {"device_before", device(diff.before)},
               {"device_after", device(diff.after)},
               {"peak_before", diff.peak_before()},
               {"peak_after", diff.peak_after()},
               {"lines", std::move(lines)},
               {"notes", DiffNotes(before, after)}});
}

}  // namespace vramtrace

#include "report/page_data.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <span>
#include <vector>

#include "analysis/ranks.h"
#include "format/contents.h"
#include "format/diff.h"
#include "format/leaks.h"
#include "format/notes.h"
#include "format/out_of_memory.h"
#include "report/charts.h"

namespace vramtrace {
namespace {

using json::Json;
using json::OrNull;
using report::Elide;
using report::ReportSection;
using report::Tables;

constexpr size_t kMostLeaks = 20;
constexpr size_t kMostHolders = 3;
constexpr size_t kMostExcess = 8;
constexpr size_t kMostChangedLines = 2000;

Json DescribeLeaks(const ReportSection& section, Tables& tables) {
  const Replay& replay = *section.process->replay;
  Json leaks = Json::array();
  for (const Leak& leak : section.leaks.lines) {
    if (leaks.size() == kMostLeaks) break;
    leaks.push_back(
        {{"site", tables.SiteIndex(leak.site, replay)},
         {"bytes", leak.bytes},
         {"blocks", leak.blocks},
         {"largest", Elide(FormatShape(replay.catalog().FindShape(leak.largest.shape)))},
         {"per_step", OrNull(leak.grows(), leak.bytes_per_step)},
         {"turn", leak.is_per_epoch ? "outer turn" : "step"},
         {"steps", leak.steps},
         {"is_alarm", leak.is_alarm()},
         {"is_garbage", leak.kind == LeakKind::kGarbage},
         {"until_full", OrNull(leak.steps_until_full)},
         {"frame", leak.frame ? Elide(FormatTellingFrame(*leak.frame, replay.process())) : ""},
         {"advice", leaks.empty() && leak.is_alarm()
                        ? FormatLeakAdvice({&leak, 1}, *section.process, 2)
                        : std::vector<std::string>()}});
  }
  return leaks;
}

Json DescribeOutOfMemory(const std::optional<OutOfMemory>& verdict, Tables& tables) {
  if (!verdict) return {};
  const Replay& replay = verdict->replay();
  Json holders = Json::array();
  for (const BlockGroup& group : verdict->holders) {
    if (holders.size() == kMostHolders) break;
    holders.push_back(
        {{"site", tables.SiteIndex(group.largest.site, replay)}, {"bytes", group.bytes}});
  }
  return {{"cause", FormatCause(*verdict)},
          {"recovered", verdict->has_recovered},
          {"findings", FormatFindings(*verdict)},
          {"bytes", verdict->request.bytes},
          {"contents", Elide(FormatContents(verdict->request, replay))},
          {"site", tables.SiteIndex(verdict->request.site, replay)},
          {"in_use", verdict->in_use_bytes},
          {"cached", verdict->cached_bytes},
          {"context", OrNull(verdict->unexplained_bytes)},
          {"others", OrNull(verdict->others_bytes)},
          {"capacity", OrNull(verdict->capacity)},
          {"time", verdict->snapshot.time_us},
          {"count", verdict->count},
          {"holders", std::move(holders)}};
}

// Of the failure if there was one, and else of the peak.
Json DescribeContents(const ReportSection& section) {
  const bool has_failed = section.out_of_memory && !section.out_of_memory->has_recovered;
  const Contents contents = has_failed ? section.out_of_memory->contents
                                       : ContentsAtPeak(*section.process, section.device);
  if (section.layer != Layer::kInUse || !contents.is_known()) return {};
  Json categories = Json::array();
  for (const Contents::Part& part : contents.parts)
    categories.push_back({part.bytes, CategoryName(part.category)});
  Json savings = Json::array();
  for (const Saving& saving :
       has_failed ? section.out_of_memory->savings : FindSavings(*section.process, section.device))
    savings.push_back(
        {saving.bytes, Elide(FormatSaving(saving, *section.process, section.device))});
  return {{"when", FormatWhen(contents.when)},
          {"categories", std::move(categories)},
          {"savings", std::move(savings)}};
}

Json Describe(const ReportSection& section, Tables& tables) {
  const ProcessInfo& info = section.process->info();
  const Account& account = *section.account;
  const Totals& totals = section.tally().totals();
  const auto& remainder = account.footprint.remainder();
  return {{"pid", info.pid},
          {"rank", json::Rank(info)},
          {"host", Elide(info.host)},
          {"command", Elide(info.command)},
          {"started", FormatTime(info.start_unix_us, "%F %T")},
          {"device", section.device.Name()},
          {"is_gpu", section.device.is_gpu()},
          {"peak", totals.peak_bytes},
          {"peak_site", totals.peak_bytes == 0
                            ? Json()
                            : Json(tables.SiteIndex(totals.peak_site, *section.process->replay))},
          {"at_end", totals.live_bytes},
          {"allocations", totals.allocations},
          {"reserved", account[Layer::kDriver].totals().peak_bytes},
          {"cached", account.CacheAtPeak()},
          {"context", remainder ? Json(remainder->bytes) : Json()},
          {"capacity", OrNull(account.footprint.capacity())},
          {"steps", OrNull(section.leaks.steps)},
          {"host_per_step", OrNull(section.leaks.host_bytes_per_step())},
          {"cannot_tell",
           OrNull(section.leaks.verdict() == Leaks::kCannotTell, FormatNoAlarm(section.leaks))},
          {"contents", DescribeContents(section)},
          {"leak_count", section.leaks.lines.size()},
          {"leaks", DescribeLeaks(section, tables)},
          {"oom", DescribeOutOfMemory(section.out_of_memory, tables)},
          {"charts", section.share > 0 ? report::Charts(section, tables) : Json()}};
}

Json DescribeImbalance(const Analysis& analysis, Tables& tables) {
  const std::optional<RankComparison> ranks = CompareRanks(analysis);
  if (!ranks || ranks->heaviest.peak() == ranks->typical.peak()) return {};
  Json lines = Json::array();
  for (const Excess& line : ranks->excess) {
    if (lines.size() == kMostExcess) break;
    lines.push_back({{"site", tables.SiteIndex(*line.site, ranks->heaviest.process->info())},
                     {"heaviest", line.bytes},
                     {"median", line.typical_bytes}});
  }
  const auto who = [](const ProcessDevice& member) {
    const ProcessInfo& info = member.process->info();
    return Json{{"pid", info.pid}, {"rank", json::Rank(info)}};
  };
  return {{"heaviest", who(ranks->heaviest)},
          {"median", who(ranks->typical)},
          {"excess", ranks->heaviest.peak() - ranks->typical.peak()},
          {"lines", std::move(lines)}};
}

Json DescribeSide(const std::optional<DiffRow::Side>& side, Tables& tables) {
  if (!side) return {};
  return {{"site", tables.GroupIndex(side->example, *side->replay)},
          {"bytes", side->bytes},
          {"largest", FormatLargest(*side, tables.groups_by())}};
}

std::vector<std::string> AllPrintable(std::vector<std::string> texts) {
  for (std::string& text : texts) text = Printable(text);
  return texts;
}

// With "<" escaped, nothing in the data can end the element that holds it.
std::string Dump(Json data, const Tables& tables, const Analysis& analysis) {
  data["layer"] = LayerName(analysis.selection.layer);
  data["by"] = KeyOf(tables.groups_by()).name;
  data["sites"] = tables.sites.rows();
  data["kinds"] = tables.kinds.rows();
  data["frames"] = tables.frames.rows();
  return absl::StrReplaceAll(data.dump(-1, ' ', true, Json::error_handler_t::replace),
                             {{"<", "\\u003c"}});
}

}  // namespace

std::string ReportData(const Analysis& analysis, std::optional<GroupBy> by) {
  Tables tables{by};
  Json data = {{"folder", Printable(analysis.folder.native())},
               {"imbalance", DescribeImbalance(analysis, tables)},
               {"subjects", Json::array()}};
  for (const ReportSection& section : report::FindSections(analysis)) {
    data["subjects"].push_back(Describe(section, tables));
  }
  data["notes"] = AllPrintable(Notes(analysis));  // They say what the charts had to leave out.
  return Dump(std::move(data), tables, analysis);
}

std::string DiffData(const Diff& diff, const std::optional<std::string>& failure) {
  Tables tables{diff.by == GroupBy::kLine ? std::nullopt : std::optional(diff.by)};
  Json data = {{"notes", nullptr},
               {"failure", failure ? Json(Printable(*failure)) : Json()},
               {"changed", diff.rows.size()},
               {"unchanged", diff.unchanged},
               {"lines", Json::array()}};
  const auto add_run = [&](const char* name, const std::optional<ProcessDevice>& heaviest,
                           const Analysis* run) {
    data[name] = {{"folder", Printable(run->name.native())},
                  {"subject", heaviest ? Describe({*heaviest, run, 0.5}, tables) : Json()}};
  };
  add_run("before", diff.before, diff.run_before);
  add_run("after", diff.after, diff.run_after);
  for (const DiffRow& row :
       std::span(diff.rows).first(std::min(diff.rows.size(), kMostChangedLines))) {
    data["lines"].push_back({{"before", DescribeSide(row.before, tables)},
                             {"after", DescribeSide(row.after, tables)},
                             {"moved_from", OrNull(row.moved_from)}});
  }
  data["notes"] = AllPrintable(DiffNotes(diff));
  return Dump(std::move(data), tables, *diff.run_after);
}

}  // namespace vramtrace

#include "report/report.h"

#include <absl/strings/str_replace.h>

#include "base/error.h"
#include "page/page_parts.h"
#include "report/charts.h"
#include "views/notes.h"
#include "views/text.h"

namespace vramtrace {
namespace {

using json::Json;
using json::OrNull;
using report::Brief;
using report::Subject;
using report::Tables;

constexpr size_t kMostLeaks = 20;
constexpr size_t kMostHolders = 3;
constexpr size_t kMostExcess = 8;
constexpr size_t kMostChangedLines = 2000;

Json DescribeLeaks(const Subject& subject, Tables& tables) {
  const Replay& replay = *subject.process->replay;
  Json leaks = Json::array();
  for (const Leak& leak : subject.leaks) {
    if (leaks.size() == kMostLeaks) break;
    leaks.push_back({{"site", tables.SiteIndex(leak.site, replay)},
                     {"bytes", leak.bytes},
                     {"blocks", leak.blocks},
                     {"largest", Brief(FormatShape(replay.catalog().FindShape(leak.shape)))},
                     {"per_step", OrNull(leak.bytes_per_step)}});
  }
  return leaks;
}

Json DescribeOutOfMemory(const Subject& subject, Tables& tables) {
  if (!subject.ran_out) return {};
  const Replay& replay = *subject.process->replay;
  const OutOfMemory verdict(*subject.ran_out);
  Json holders = Json::array();
  for (const BlockGroup& group : Group(*subject.ran_out, Layer::kInUse, GroupBy::kLine)) {
    if (holders.size() == kMostHolders) break;
    holders.push_back(
        {{"site", tables.SiteIndex(group.largest->site, replay)}, {"bytes", group.bytes}});
  }
  return {{"cause", verdict.Explain()},
          {"bytes", verdict.failure.request.bytes},
          {"contents", Brief(FormatContents(verdict.failure.request, replay))},
          {"site", tables.SiteIndex(verdict.failure.request.site, replay)},
          {"in_use", verdict.in_use_bytes},
          {"cached", verdict.cached_bytes},
          {"context", OrNull(verdict.unexplained_bytes)},
          {"others", OrNull(verdict.others_bytes)},
          {"capacity", OrNull(verdict.capacity)},
          {"time", subject.ran_out->time_us},
          {"count", verdict.count},
          {"holders", std::move(holders)}};
}

Json Describe(const Subject& subject, Tables& tables) {
  const ProcessInfo& info = subject.process->info();
  const Account& account = *subject.account;
  const Totals& totals = subject.tally().totals();
  const uint64_t capacity = account.footprint.fullest().value_or(DeviceSample{}).capacity_bytes;
  const auto& remainder = account.footprint.remainder();
  return {{"pid", info.pid},
          {"rank", OrNull(info.rank >= 0, info.rank)},
          {"host", Brief(info.host)},
          {"command", Brief(info.command)},
          {"started", FormatTime(info.start_unix_us, "%F %T")},
          {"device", subject.device.Name()},
          {"is_gpu", subject.device.is_gpu()},
          {"peak", totals.peak_bytes},
          {"peak_site", totals.peak_bytes == 0
                            ? Json()
                            : Json(tables.SiteIndex(totals.peak_site, *subject.process->replay))},
          {"at_end", totals.live_bytes},
          {"allocations", totals.allocations},
          {"reserved", account[Layer::kDriver].totals().peak_bytes},
          {"cached", account.CacheAtPeak()},
          {"context", remainder ? Json(remainder->bytes) : Json()},
          {"capacity", OrNull(capacity != 0, capacity)},
          {"steps", subject.loop ? Json(subject.loop->steps) : Json()},
          {"host_per_step", OrNull(subject.host_bytes_per_step)},
          {"leak_count", subject.leaks.size()},
          {"leaks", DescribeLeaks(subject, tables)},
          {"oom", DescribeOutOfMemory(subject, tables)},
          {"charts", subject.share > 0 ? report::Charts(subject, tables) : Json()}};
}

Json DescribeImbalance(const Analysis& analysis, Tables& tables) {
  const std::optional<Comparison> ranks = CompareRanks(analysis);
  if (!ranks || ranks->heaviest.peak() == ranks->typical.peak()) return {};
  Json lines = Json::array();
  for (const Excess& line : ranks->excess) {
    if (lines.size() == kMostExcess) break;
    lines.push_back({{"site", tables.SiteIndex(*line.site, ranks->heaviest.process->info())},
                     {"heaviest", line.bytes},
                     {"median", line.typical_bytes}});
  }
  const auto who = [](const Contender& contender) {
    const ProcessInfo& info = contender.process->info();
    return Json{{"pid", info.pid}, {"rank", OrNull(info.rank >= 0, info.rank)}};
  };
  return {{"heaviest", who(ranks->heaviest)},
          {"median", who(ranks->typical)},
          {"excess", ranks->heaviest.peak() - ranks->typical.peak()},
          {"lines", std::move(lines)}};
}

Json DescribeSide(const std::optional<DiffLine::Side>& side, Tables& tables) {
  if (!side) return {};
  return {{"site", tables.SiteIndex(*side->site, *side->process)},
          {"bytes", side->bytes},
          {"largest", FormatShape(side->largest)}};
}

std::vector<std::string> AllPrintable(std::vector<std::string> texts) {
  for (std::string& text : texts) text = Printable(text);
  return texts;
}

// Some builds of Abseil have a string_view of their own.
absl::string_view View(std::string_view text) { return {text.data(), text.size()}; }

// Nothing in it can end the element that holds it.
std::string Dump(Json data, const Tables& tables, const Analysis& analysis) {
  data["layer"] = LayerName(analysis.selection.layer);
  data["sites"] = tables.sites.rows();
  data["kinds"] = tables.kinds.rows();
  data["frames"] = tables.frames.rows();
  return absl::StrReplaceAll(data.dump(-1, ' ', true, Json::error_handler_t::replace),
                             {{"<", "\\u003c"}});
}

}  // namespace

std::string ReportData(const Analysis& analysis) {
  Tables tables;
  Json data = {{"folder", Printable(analysis.folder.native())},
               {"notes", AllPrintable(Notes(analysis))},
               {"imbalance", DescribeImbalance(analysis, tables)},
               {"subjects", Json::array()}};
  for (const Subject& subject : report::FindSubjects(analysis)) {
    data["subjects"].push_back(Describe(subject, tables));
  }
  return Dump(std::move(data), tables, analysis);
}

std::string DiffData(const Diff& diff, const Analysis& before, const Analysis& after,
                     const std::optional<std::string>& failure) {
  Tables tables;
  Json data = {{"notes", AllPrintable(DiffNotes(before, after))},
               {"failure", failure ? Json(Printable(*failure)) : Json()},
               {"changed", diff.lines.size()},
               {"unchanged", diff.unchanged},
               {"lines", Json::array()}};
  const auto add_run = [&](const char* name, const std::optional<Contender>& heaviest,
                           const Analysis& analysis) {
    data[name] = {
        {"folder", Printable(analysis.name.native())},
        {"subject",
         heaviest ? Describe({*heaviest, &analysis, {}, {}, {}, {}, 0.5}, tables) : Json()}};
  };
  add_run("before", diff.before, before);
  add_run("after", diff.after, after);
  for (size_t i = 0; i < std::min(diff.lines.size(), kMostChangedLines); ++i) {
    data["lines"].push_back({{"before", DescribeSide(diff.lines[i].before, tables)},
                             {"after", DescribeSide(diff.lines[i].after, tables)}});
  }
  return Dump(std::move(data), tables, after);
}

void RequirePage() {
  if (!report::kD3.empty()) return;
  throw Error(
      "this build cannot write HTML, as it found no d3: install node-d3 or configure with "
      "-DVRAMTRACE_D3=/path/to/d3.min.js, and build again; or write the report on another machine");
}

std::string Page(std::string_view data) {
  RequirePage();
  return absl::StrReplaceAll(View(report::kSkeleton), {{"/* style */", View(report::kStyle)},
                                                       {"/* d3 */", View(report::kD3)},
                                                       {"/* script */", View(report::kScript)},
                                                       {"\"data goes here\"", View(data)}});
}

}  // namespace vramtrace

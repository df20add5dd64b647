// One row for each allocation, free, failure and mark. --by adds a last column, `group`.
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/second_pass.h"
#include "export/formats.h"
#include "format/groups.h"
#include "format/names.h"
#include "format/text.h"

namespace vramtrace {
namespace {

// A spreadsheet runs a cell that begins like a formula, even if it is quoted.
std::string Quoted(std::string_view raw) {
  if (raw.empty()) return {};
  const std::string text = Printable(raw);
  const size_t first = text.find_first_not_of(' ');
  const bool is_formula = first != std::string::npos && text.find_first_of("=+-@") == first;
  return fmt::format("\"{}{}\"", is_formula ? "'" : "",
                     absl::StrReplaceAll(text, {{"\"", "\"\""}}));
}

std::vector<std::string> PlaceCells(const Sites& sites) {
  std::vector<std::string> cells;
  for (const Site& site : sites.all()) {
    cells.push_back(fmt::format(
        "{},{},{},{}", Quoted(site.has_line() ? site.symbol.file : FileOrAddress(site, {})),
        site.has_line() ? std::to_string(site.symbol.line) : "", Quoted(site.symbol.function),
        Quoted(site.source)));
  }
  return cells;
}

// The block's shape or, as in `live --json`, what handed it out.
std::string NameCell(const Block& block, const Replay& replay) {
  return Quoted(block.shape != 0 ? FormatShape(replay.catalog().FindShape(block.shape))
                                 : SourceName(block, replay.sites()));
}

void WriteProcess(const ExportJob& job, const ProcessAnalysis& process) {
  const Selection& selection = job.analysis.selection;
  const Replay& replay = *process.replay;
  const ProcessInfo& info = process.info();
  const std::string whose =
      fmt::format("{},{}", info.pid, info.rank < 0 ? "" : std::to_string(info.rank));
  const std::vector<std::string> places = PlaceCells(replay.sites());
  std::map<GroupIds, std::string> group_cells;
  const auto group_cell = [&](const Block& block) -> std::string_view {
    if (!job.by) return {};
    std::string& cell = group_cells[KeyOf(*job.by).ids(block)];
    if (cell.empty()) cell = ',' + Quoted(FormatGroup(block, replay, *job.by));
    return cell;
  };
  const auto on_change = [&](const Change& change) {
    constexpr std::array kEvents = {"alloc", "free", "failed"};
    const Block& block = change.block;
    if (!change.is_call() || !block.In(selection.layer) || !selection.Includes(block.device))
      return;
    job.write(fmt::format("{},{},{},{},{:#x},{},{},{},{},{}{}\n", whose, change.event.time_us,
                          kEvents.at(change.kind), block.device.Name(), block.address, block.bytes,
                          change.account[selection.layer].totals().live_bytes,
                          change.account[Layer::kDriver].totals().live_bytes,
                          NameCell(block, replay), places[block.site], group_cell(block)));
  };
  const auto on_mark = [&](const Mark& mark) {
    constexpr std::array kEvents = {"mark", "begin", "end"};
    job.write(fmt::format("{},{},{},,,,,,{},{}{}\n", whose, mark.time_us, kEvents.at(mark.kind),
                          Quoted(mark.name), places[mark.site], job.by ? "," : ""));
  };
  ReplayAgain(job.analysis, process, on_change, on_mark);
}

}  // namespace

void ExportCsv(const ExportJob& job) {
  job.write(
      "pid,rank,time_us,event,device,address,bytes,live_bytes,reserved_bytes,name,file,line,"
      "function,source");
  job.write(job.by ? ",group\n" : "\n");
  for (const ProcessAnalysis& process : job.analysis.processes) {
    if (!process.is_helper) WriteProcess(job, process);
  }
}

}  // namespace vramtrace

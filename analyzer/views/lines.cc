#include "views/lines.h"

#include <fmt/format.h>

#include "views/notes.h"
#include "views/text.h"

namespace vramtrace {
namespace {

std::vector<std::string> Row(const LineTotals& totals, std::string place, std::string source) {
  return {FormatBytes(totals.at_peak_bytes),
          FormatBytes(totals.live_bytes),
          FormatBytes(totals.allocated_bytes),
          FormatCount(totals.allocations),
          std::move(place),
          std::move(source)};
}

}  // namespace

std::string FormatLineTable(const ProcessAnalysis& process, const Tally& tally, size_t limit) {
  const std::vector<LineTotals> lines = tally.Lines();
  if (lines.empty()) return {};
  const size_t shown = lines.size() - 1 <= limit ? lines.size() : limit;
  std::vector<std::vector<std::string>> rows = {
      {"at peak", "at end", "allocated", "blocks", "line"}};
  LineTotals rest;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (i < shown) {
      const Site& site = process.replay->sites()[lines[i].site];
      rows.push_back(Row(lines[i], FormatPlace(site, process.info()), Printable(site.source)));
      continue;
    }
    rest.at_peak_bytes += lines[i].at_peak_bytes;
    rest.live_bytes += lines[i].live_bytes;
    rest.allocated_bytes += lines[i].allocated_bytes;
    rest.allocations += lines[i].allocations;
  }
  if (shown < lines.size())
    rows.push_back(Row(rest, FormatCount(lines.size() - shown, "more line"), ""));
  return FormatTable(rows, 4);
}

std::string FormatLines(const Analysis& analysis) {
  std::string text;
  for (const ProcessAnalysis& process : analysis.processes) {
    if (process.is_helper) continue;
    for (const auto& [device, account] : process.accounts) {
      const Tally& tally = (*account)[analysis.selection.layer];
      if (tally.totals().allocations == 0) continue;
      text += fmt::format("{}{} ({})  peak {}\n{}", text.empty() ? "" : "\n", device.Name(),
                          ProcessLabel(process), FormatBytes(tally.totals().peak_bytes),
                          FormatLineTable(process, tally, SIZE_MAX));
    }
  }
  return text + FormatHelpers(analysis) + FormatNotes(analysis);
}

}  // namespace vramtrace

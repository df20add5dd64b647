#include "format/line_table.h"

#include <vector>

#include "format/names.h"
#include "format/table.h"
#include "format/text.h"

namespace vramtrace {
namespace {

Row LineRow(const LineTotals& totals, std::string place, std::string source) {
  return {FormatBytes(totals.at_peak_bytes),
          FormatBytes(totals.live_bytes),
          FormatBytes(totals.allocated_bytes),
          FormatCount(totals.allocations),
          std::move(place),
          std::move(source)};
}

}  // namespace

std::string FormatLineTable(const Tally& tally, const Replay& replay, size_t limit) {
  const std::vector<LineTotals> lines = tally.Lines();
  if (lines.empty()) return {};
  const size_t shown = lines.size() - 1 <= limit ? lines.size() : limit;
  Rows rows = {{"at peak", "at end", "allocated", "allocations", "line"}};
  LineTotals rest;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (i < shown) {
      const Site& site = replay.sites()[lines[i].site];
      rows.push_back(
          LineRow(lines[i], FormatPlace(site, replay.process()), Printable(site.source)));
      continue;
    }
    rest.at_peak_bytes += lines[i].at_peak_bytes;
    rest.live_bytes += lines[i].live_bytes;
    rest.allocated_bytes += lines[i].allocated_bytes;
    rest.allocations += lines[i].allocations;
  }
  if (shown < lines.size())
    rows.push_back(LineRow(rest, FormatCount(lines.size() - shown, "more line"), ""));
  return FormatTable(rows, 4);
}

}  // namespace vramtrace

#include "views/lines.h"

#include <fmt/format.h>

#include <cstdint>

#include "command/output.h"
#include "command/view_options.h"
#include "format/json.h"
#include "format/line_table.h"
#include "format/names.h"
#include "format/notes.h"
#include "format/text.h"

namespace vramtrace {
namespace {

json::Json LineJson(const ProcessAnalysis& process, Device device, const LineTotals& totals) {
  using json::OrNull;
  const Site& site = process.replay->sites()[totals.site];
  const bool native = !site.module.empty();
  const bool nameless = native && site.symbol.function.empty() && !site.has_line();
  return {{"pid", json::Pid(process)},
          {"file", OrNull(site.has_line(), site.symbol.file)},
          {"line", OrNull(site.has_line(), site.symbol.line)},
          {"function", OrNull(nameless ? FrameName(site) : site.symbol.function)},
          {"device", json::NameOf(device)},
          {"allocations", totals.allocations},
          {"allocated_bytes", totals.allocated_bytes},
          {"at_peak_bytes", totals.at_peak_bytes},
          {"live_bytes", totals.live_bytes},
          {"high_water_bytes", totals.high_bytes},
          {"source", OrNull(site.source)},
          {"cell", OrNull(site.cell)},
          {"module", OrNull(site.module)},
          {"offset", OrNull(native, fmt::format("{:#x}", site.offset))}};
}

}  // namespace

std::string FormatLines(const Analysis& analysis, Style style) {
  std::string text;
  for (const ProcessAnalysis& process : analysis.processes) {
    if (process.is_helper) continue;
    for (const auto& [device, account] : process.accounts) {
      const Tally& tally = (*account)[analysis.selection.layer];
      if (tally.totals().allocations == 0) continue;
      if (!text.empty()) text += '\n';
      text += style.Heading(fmt::format("{}  peak {}", DeviceLabel(process, device),
                                        FormatBytes(tally.totals().peak_bytes)));
      text += '\n' + FormatLineTable(tally, *process.replay, SIZE_MAX);
    }
  }
  return text + FormatHelpers(analysis) + FormatNotes(analysis, style);
}

std::string LinesJson(const Analysis& analysis) {
  json::Json lines = json::Json::array();
  for (const ProcessAnalysis& process : analysis.processes) {
    for (const auto& [device, account] : process.accounts) {
      for (const LineTotals& totals : (*account)[analysis.selection.layer].Lines()) {
        lines.push_back(LineJson(process, device, totals));
      }
    }
  }
  return json::Dump(analysis, {{"lines", std::move(lines)}});
}

int LinesCommand(CommandLine& line) {
  ViewOptions options(line, {});
  if (!options.Parse()) return 0;
  const Analysis analysis = options.Load();
  Output output;
  return output.Finish(options.json ? LinesJson(analysis) : FormatLines(analysis, output.style()));
}

}  // namespace vramtrace

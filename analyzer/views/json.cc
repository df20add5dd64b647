#include "views/json.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "views/notes.h"
#include "views/text.h"

namespace vramtrace {
namespace {

using Json = nlohmann::ordered_json;

Json OrNull(bool known, Json value) { return known ? std::move(value) : Json(); }
Json OrNull(const std::string& text) { return OrNull(!text.empty(), text); }
Json Pid(const ProcessAnalysis& process) {
  return OrNull(process.info().pid != 0, process.info().pid);
}
Json Name(Device device) { return OrNull(device.is_known(), device.Name()); }

// Every view says whether its figures are whole.
std::string Dump(const Analysis& analysis, const char* key, Json rows) {
  bool complete = true;
  uint64_t lost = 0;
  for (const ProcessAnalysis& process : analysis.processes) {
    complete = complete && process.outcome.complete();
    lost += process.outcome.lost_events;
  }
  const Json view = {{"complete", complete},
                     {"lost_events", lost},
                     {key, std::move(rows)},
                     {"notes", Notes(analysis)}};
  return view.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

Json Memory(const ProcessAnalysis& process) {
  Json rows = Json::array();
  for (const auto& [device, account] : process.accounts) {
    for (const Layer layer : kLayers) {
      if (!(*account)[layer].used() && layer != Layer::kInUse) continue;
      const Totals& totals = (*account)[layer].totals();
      rows.push_back({{"pid", Pid(process)},
                      {"device", Name(device)},
                      {"layer", LayerName(layer)},
                      {"allocations", totals.allocations},
                      {"frees", totals.frees},
                      {"failed", totals.failed},
                      {"peak_bytes", totals.peak_bytes},
                      {"live_bytes", totals.live_bytes}});
    }
  }
  return rows;
}

Json Line(const ProcessAnalysis& process, Device device, const LineTotals& totals) {
  const Site& site = process.replay->sites()[totals.site];
  const bool native = !site.module.empty();
  const bool nameless = native && site.symbol.function.empty() && !site.has_line();
  return {
      {"pid", Pid(process)},
      {"file", OrNull(site.has_line(), site.symbol.file)},
      {"line", OrNull(site.has_line(), site.symbol.line)},
      {"function", OrNull(nameless ? FileOrAddress(site, process.info()) : site.symbol.function)},
      {"device", Name(device)},
      {"allocations", totals.allocations},
      {"allocated_bytes", totals.allocated_bytes},
      {"at_peak_bytes", totals.at_peak_bytes},
      {"live_bytes", totals.live_bytes},
      {"source", OrNull(site.source)},
      {"module", OrNull(site.module)},
      {"offset", OrNull(native, fmt::format("{:#x}", site.offset))}};
}

}  // namespace

std::string SummaryJson(const Analysis& analysis) {
  Json processes = Json::array();
  for (const ProcessAnalysis& process : analysis.processes) {
    const ProcessInfo& info = process.info();
    const Oddities& odd = process.replay->ledger().oddities();
    processes.push_back({{"pid", Pid(process)},
                         {"rank", OrNull(info.rank >= 0, info.rank)},
                         {"host", OrNull(info.host)},
                         {"command", OrNull(info.command)},
                         {"complete", process.outcome.complete()},
                         {"failed_frees", odd.failed_frees},
                         {"unknown_frees", odd.unknown_frees},
                         {"unseen_frees", odd.unseen_frees},
                         {"memory", Memory(process)}});
  }
  return Dump(analysis, "processes", std::move(processes));
}

std::string LinesJson(const Analysis& analysis) {
  Json lines = Json::array();
  for (const ProcessAnalysis& process : analysis.processes) {
    for (const auto& [device, account] : process.accounts) {
      for (const LineTotals& totals : (*account)[analysis.selection.layer].Lines()) {
        lines.push_back(Line(process, device, totals));
      }
    }
  }
  return Dump(analysis, "lines", std::move(lines));
}

}  // namespace vramtrace

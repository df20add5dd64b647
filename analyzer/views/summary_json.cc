// The summary as JSON.
#include <initializer_list>
#include <optional>
#include <string>

#include "analysis/gpus.h"
#include "analysis/ranks.h"
#include "format/contents.h"
#include "format/json.h"
#include "format/leaks.h"
#include "format/model_costs.h"
#include "format/names.h"
#include "format/out_of_memory.h"
#include "format/reserved.h"
#include "views/summary.h"

namespace vramtrace {
namespace {

using json::Json;
using json::NameOf;
using json::OrNull;
using json::Pid;
using json::Place;
using json::With;

Json MemoryRows(const ProcessAnalysis& process, std::initializer_list<Layer> layers) {
  Json rows = Json::array();
  for (const auto& [device, account] : process.accounts) {
    for (const Layer layer : layers) {
      if (!(*account)[layer].used() && layer != Layer::kInUse) continue;
      const Totals& totals = (*account)[layer].totals();
      rows.push_back({{"pid", Pid(process)},
                      {"device", NameOf(device)},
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

Json Split(const ProcessAnalysis& process, Device device, const Account& account) {
  Json split = {{"pid", Pid(process)},
                {"device", NameOf(device)},
                {"tensor_bytes", 0},
                {"workspace_bytes", 0},
                {"pools", Json::array()},
                {"direct", Json::array()},
                {"cache_bytes", account.CacheAtPeak()}};
  for (const Holding& holding : account.HoldingsAtPeak()) {
    const Json name = OrNull(process.replay->sites().names()[holding.name]);
    if (holding.role == Role::kDirect) {
      split["direct"].push_back({{"library", name}, {"bytes", holding.bytes}});
    } else if (holding.role == Role::kPooled) {
      split["pools"].push_back({{"pool", name}, {"bytes", holding.bytes}});
    } else {
      split[holding.role == Role::kTensor ? "tensor_bytes" : "workspace_bytes"] = holding.bytes;
    }
  }
  const auto& remainder = account.footprint.remainder();
  split["unexplained_bytes"] = remainder ? Json(remainder->bytes) : Json();
  split["unexplained_is_exact"] = remainder ? Json(remainder->exact) : Json();
  const DeviceSample fullest = account.footprint.fullest().value_or(DeviceSample{});
  const bool whole_device = fullest.capacity_bytes != 0 && fullest.reach != SampleReach::kInStep;
  split["device_used_bytes"] = OrNull(whole_device, fullest.used_bytes);
  split["capacity_bytes"] = OrNull(fullest.capacity_bytes != 0, fullest.capacity_bytes);
  return split;
}

Json Splits(const ProcessAnalysis& process) {
  Json splits = Json::array();
  for (const auto& [device, account] : process.accounts) {
    if (device.is_gpu() && device.is_known()) splits.push_back(Split(process, device, *account));
  }
  return splits;
}

Json ReservedRows(const ProcessAnalysis& process) {
  Json rows = Json::array();
  for (const auto& [device, account] : process.accounts) {
    if (const std::optional<Reserved> reserved = SplitReserved(process, device))
      rows.push_back(ReservedJson(*reserved));
  }
  return rows;
}

Json Contexts(const ProcessAnalysis& process, const Selection& selection) {
  Json rows = Json::array();
  for (const auto& [device, context] : process.replay->contexts()) {
    if (selection.Includes(device))
      rows.push_back(With({{"device", NameOf(device)}, {"thread", context.thread}},
                          Place(process.replay->sites()[context.site])));
  }
  return rows;
}

Json Gpus(const Analysis& analysis) {
  Json rows = Json::array();
  for (const GpuUsers& gpu : FindGpus(analysis)) {
    for (const GpuUse& use : gpu.uses) {
      const uint64_t context_bytes = use.most_bytes() - use.reserved_bytes;
      rows.push_back(With({{"host", OrNull(gpu.host)},
                           {"device", NameOf(use.device)},
                           {"id", OrNull(gpu.id != use.device.Name(), gpu.id)},
                           {"pid", Pid(*use.process)},
                           {"rank", json::Rank(use.process->info())},
                           {"peak_bytes", use.peak_bytes},
                           {"reserved_bytes", use.reserved_bytes},
                           {"context_bytes", OrNull(context_bytes > 0, context_bytes)},
                           {"foreign", use.is_foreign}},
                          Place(use.process->replay->sites()[use.site])));
    }
  }
  return rows;
}

Json Devices(const ProcessAnalysis& process) {
  Json devices = Json::array();
  for (const auto& [device, account] : process.accounts) {
    for (const DeviceFacts& facts : process.replay->catalog().devices()) {
      if (Device{facts.kind, facts.index} != device) continue;
      devices.push_back(With({{"device", NameOf(device)}}, json::Facts(facts)));
    }
  }
  return devices;
}

Json HostMemory(const std::optional<HostSample>& sample) {
  if (!sample) return {};
  return {{"resident_bytes", sample->resident_bytes}, {"virtual_bytes", sample->virtual_bytes}};
}

Json Regions(const ProcessAnalysis& process, Layer layer) {
  const auto index = static_cast<size_t>(layer);
  Json rows = Json::array();
  for (const RegionTotals& region : process.Regions()) {
    const RegionUsage& usage = region.usage[index];
    rows.push_back(With({{"pid", Pid(process)},
                         {"name", region.name},
                         {"device", NameOf(region.device)},
                         {"start_bytes", usage.start_bytes},
                         {"end_bytes", usage.end_bytes},
                         {"peak_bytes", usage.peak_bytes},
                         {"change_bytes", usage.change_bytes()},
                         {"start_us", region.begin_us},
                         {"end_us", OrNull(!region.is_open, region.end_us)},
                         {"count", region.count},
                         {"total_change_bytes", region.total_change_bytes[index]}},
                        Place(process.replay->sites()[region.site])));
  }
  return rows;
}

Json Describe(const ProcessDevice& member) {
  return {{"pid", Pid(*member.process)},
          {"rank", json::Rank(member.process->info())},
          {"device", NameOf(member.device)},
          {"peak_bytes", member.peak()}};
}

Json Imbalance(const Analysis& analysis) {
  const std::optional<RankComparison> comparison = CompareRanks(analysis);
  if (!comparison) return {};
  Json lines = Json::array();
  for (const auto& [site, bytes, typical_bytes] : comparison->excess) {
    lines.push_back(
        With(Place(*site), {{"heaviest_bytes", bytes}, {"median_bytes", typical_bytes}}));
  }
  return {{"heaviest", Describe(comparison->heaviest)},
          {"median", Describe(comparison->typical)},
          {"lines", std::move(lines)}};
}

}  // namespace

std::string SummaryJson(const Analysis& analysis) {
  Json processes = Json::array();
  Json ran_out = Json::array();
  for (const ProcessAnalysis& process : analysis.processes) {
    for (const OutOfMemory& verdict : FindOutOfMemory(analysis, process))
      ran_out.push_back(OutOfMemoryJson(verdict));
    const ProcessInfo& info = process.info();
    const Anomalies& anomalies = process.replay->ledger().anomalies();
    processes.push_back(
        {{"pid", Pid(process)},
         {"rank", json::Rank(info)},
         {"host", OrNull(info.host)},
         {"command", OrNull(info.command)},
         {"forked_from", OrNull(info.forked_from != 0, info.forked_from)},
         {"complete", process.outcome.complete()},
         {"exit_status", OrNull(process.outcome.exit_status)},
         {"failed_frees", anomalies.failed_frees},
         {"unknown_frees", anomalies.unknown_frees},
         {"unseen_frees", anomalies.unseen_frees},
         {"memory", MemoryRows(process, {Layer::kDriver, Layer::kFramework, Layer::kInUse})},
         {"imported", MemoryRows(process, {Layer::kImported})},
         {"split", Splits(process)},
         {"categories", CategoryRows(process)},
         {"advice", SavingRows(process)},
         {"costs", ModelCostRows(process)},
         {"reserved", ReservedRows(process)},
         {"contexts", Contexts(process, analysis.selection)},
         {"regions", Regions(process, analysis.selection.layer)},
         {"devices", Devices(process)},
         {"host_memory", HostMemory(process.replay->fullest_host())}});
  }
  return json::Dump(analysis, {{"processes", std::move(processes)},
                               {"imbalance", Imbalance(analysis)},
                               {"gpus", Gpus(analysis)},
                               {"leaks", LeakRows(FindLeaks(analysis))},
                               {"out_of_memory", std::move(ran_out)}});
}

}  // namespace vramtrace

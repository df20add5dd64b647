#include "analysis/gpus.h"

#include <algorithm>
#include <map>
#include <set>

namespace vramtrace {
namespace {

// A rank, with its workers, or a process that has none.
using Owner = std::pair<int32_t, int32_t>;

Owner OwnerOf(const GpuUse& use) {
  const ProcessInfo& info = use.process->info();
  return {info.rank, info.rank < 0 ? info.pid : 0};
}

std::vector<GpuUse> UsesOf(const ProcessAnalysis& process, const Selection& selection) {
  std::map<Device, GpuUse> by_device;
  for (const auto& [device, context] : process.replay->contexts()) {
    if (selection.Includes(device))
      by_device.emplace(
          device,
          GpuUse{.process = &process, .device = device, .context = &context, .site = context.site});
  }
  for (const auto& [device, account] : process.accounts) {
    const Totals& reserved = (*account)[Layer::kDriver].totals();
    if (!device.is_gpu() || !device.is_known() || reserved.peak_bytes + account->peak_in_use() == 0)
      continue;
    GpuUse& use = by_device.try_emplace(device, GpuUse{&process, device}).first->second;
    use.account = account;
    use.peak_bytes = (*account)[selection.layer].totals().peak_bytes;
    use.reserved_bytes = reserved.peak_bytes;
    const std::vector<LineTotals> lines = (*account)[Layer::kInUse].Lines();
    use.site = lines.empty() ? reserved.peak_site : lines.front().site;
  }
  std::vector<GpuUse> uses;
  uses.reserve(by_device.size());
  for (const auto& [device, use] : by_device) uses.push_back(use);
  return uses;
}

// An owner's GPU is the one that it shares with the fewest others, and of those the one where it
// allocates most often. Bytes would mislead: a checkpoint on the wrong GPU can outweigh the model.
std::map<Owner, const GpuUsers*> FindOwnGpus(const std::vector<GpuUsers>& gpus) {
  std::map<Owner, std::pair<std::pair<size_t, uint64_t>, const GpuUsers*>> best;
  for (const GpuUsers& gpu : gpus) {
    std::map<Owner, uint64_t> allocations;
    for (const GpuUse& use : gpu.uses) {
      if (use.account != nullptr)
        allocations[OwnerOf(use)] += (*use.account)[Layer::kInUse].totals().allocations;
    }
    for (const auto& [owner, count] : allocations) {
      const std::pair weight(~allocations.size(), count);
      if (weight > best[owner].first) best[owner] = {weight, &gpu};
    }
  }
  std::map<Owner, const GpuUsers*> own;
  for (const auto& [owner, choice] : best) own[owner] = choice.second;
  return own;
}

void FlagMisplaced(std::vector<GpuUsers>& gpus) {
  const std::map<Owner, const GpuUsers*> own = FindOwnGpus(gpus);
  std::set<const GpuUsers*> of_ranks;
  for (const auto& [owner, gpu] : own) {
    if (owner.first >= 0) of_ranks.insert(gpu);
  }
  for (GpuUsers& gpu : gpus) {
    for (GpuUse& use : gpu.uses) {
      const auto home = own.find(OwnerOf(use));
      if (home == own.end() || home->second == &gpu) continue;
      use.is_foreign = home->first.first >= 0 && of_ranks.contains(&gpu);
      const bool is_habit =
          use.context != nullptr && Frameworks()[use.context->framework].opens_every_gpu;
      use.is_idle = use.account == nullptr && (use.is_foreign || !is_habit);
    }
  }
}

}  // namespace

std::vector<GpuUsers> FindGpus(const Analysis& analysis) {
  std::map<std::pair<std::string, std::string>, std::vector<GpuUse>> by_id;
  for (const ProcessAnalysis& process : analysis.processes) {
    for (const GpuUse& use : UsesOf(process, analysis.selection)) {
      const std::string id(process.replay->catalog().GpuId(use.device));
      by_id[{process.info().host, id.empty() ? use.device.Name() : id}].push_back(use);
    }
  }
  std::vector<GpuUsers> gpus;
  gpus.reserve(by_id.size());
  for (auto& [key, uses] : by_id) gpus.push_back({key.first, key.second, std::move(uses)});
  const auto order = [](const GpuUsers& gpu) {
    return std::tie(gpu.host, gpu.uses.front().device, gpu.uses.front().process);
  };
  std::sort(gpus.begin(), gpus.end(),
            [&order](const GpuUsers& a, const GpuUsers& b) { return order(a) < order(b); });
  FlagMisplaced(gpus);
  return gpus;
}

}  // namespace vramtrace

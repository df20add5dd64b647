#include "analysis/process_device.h"

#include <algorithm>
#include <tuple>

namespace vramtrace {
namespace {

void KeepHeavier(std::optional<ProcessDevice>& best, const ProcessDevice& next) {
  const auto weight = [](const ProcessDevice& of) {
    return std::tuple(of.device.has_priority(), of.device.kind == DeviceKind::kCpu, of.peak());
  };
  if (!best || weight(next) > weight(*best)) best = next;
}

}  // namespace

std::optional<ProcessDevice> Heaviest(const ProcessAnalysis& process, Layer layer) {
  std::optional<ProcessDevice> best;
  for (const auto& [device, account] : process.accounts)
    KeepHeavier(best, {&process, device, account, layer});
  return best;
}

std::optional<ProcessDevice> Heaviest(const Analysis& analysis) {
  std::optional<ProcessDevice> best;
  for (const ProcessAnalysis& process : analysis.processes) {
    if (const auto next = Heaviest(process, analysis.selection.layer)) KeepHeavier(best, *next);
  }
  return best;
}

std::optional<ProcessDevice> MostPressed(const ProcessAnalysis& process) {
  for (const auto& [device, account] : process.accounts) {
    if (process.HasFailedOn(*account))
      return ProcessDevice{&process, device, account, Layer::kInUse};
  }
  return Heaviest(process, Layer::kInUse);
}

std::optional<ProcessDevice> FirstOutOfMemory(const Analysis& analysis) {
  for (const ProcessAnalysis& process : analysis.processes) {
    for (const auto& [device, account] : process.accounts) {
      if (account->last_out_of_memory)
        return ProcessDevice{&process, device, account, Layer::kInUse};
    }
  }
  return std::nullopt;
}

Device BusiestDevice(const Region& region) {
  const auto weight = [](const auto& entry) {
    const RegionUsage& usage = entry.second[static_cast<size_t>(Layer::kInUse)];
    return std::tuple(entry.first.has_priority(), usage.peak_bytes - usage.start_bytes,
                      usage.peak_bytes - usage.end_bytes, usage.peak_bytes);
  };
  const auto busiest =
      std::max_element(region.usage.begin(), region.usage.end(),
                       [&weight](const auto& a, const auto& b) { return weight(a) < weight(b); });
  return busiest != region.usage.end() ? busiest->first : Device{DeviceKind::kCpu, 0};
}

}  // namespace vramtrace

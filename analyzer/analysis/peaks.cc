#include "analysis/peaks.h"

#include <algorithm>
#include <map>

#include "analysis/reserved.h"

namespace vramtrace {
namespace {

std::vector<DevicePeak> AllPeaks(const Analysis& run) {
  std::map<std::pair<int32_t, Device>, DevicePeak> highest;
  for (const ProcessAnalysis& process : run.processes) {
    for (const auto& [device, account] : process.accounts) {
      DevicePeak& peak = highest[{process.info().rank, device}];
      peak = {device, std::max(peak.bytes, (*account)[run.selection.layer].totals().peak_bytes),
              std::max(peak.reserved_bytes, (*account)[Layer::kDriver].totals().peak_bytes)};
    }
  }
  std::vector<DevicePeak> peaks;
  for (const auto& [whose, peak] : highest) {
    if (peak.bytes > 0) peaks.push_back(peak);
  }
  std::stable_sort(peaks.begin(), peaks.end(),
                   [](const DevicePeak& a, const DevicePeak& b) { return a.bytes > b.bytes; });
  return peaks;
}

DeviceKind KindOf(const DevicePeak& peak) {
  return peak.device.is_gpu() ? DeviceKind::kCuda : peak.device.kind;
}

}  // namespace

uint64_t PeakChange::reserved_growth() const {
  if (!device.is_gpu() || !IsMuchUnused(reserved_after, after)) return 0;
  return reserved_after - std::min(reserved_after, reserved_before);
}

std::vector<DevicePeak> DevicePeaks(const Analysis& run) {
  std::vector<DevicePeak> peaks = AllPeaks(run);
  const auto is_gpus = [](const DevicePeak& peak) { return peak.device.holds_gpu_memory(); };
  if (std::any_of(peaks.begin(), peaks.end(), is_gpus)) {
    std::erase_if(peaks, [](const DevicePeak& peak) { return KindOf(peak) == DeviceKind::kCpu; });
  }
  return peaks;
}

std::vector<PeakChange> ComparePeaks(const Analysis& before, const Analysis& after) {
  std::map<DeviceKind, std::vector<DevicePeak>> earlier;
  for (const DevicePeak& peak : AllPeaks(before)) earlier[KindOf(peak)].push_back(peak);
  std::map<DeviceKind, size_t> paired;
  std::vector<PeakChange> changes;
  for (const DevicePeak& peak : DevicePeaks(after)) {
    const std::vector<DevicePeak>& alike = earlier[KindOf(peak)];
    const size_t place = paired[KindOf(peak)]++;
    const DevicePeak match = alike.empty() ? DevicePeak() : alike[place < alike.size() ? place : 0];
    changes.push_back(
        {peak.device, match.bytes, peak.bytes, match.reserved_bytes, peak.reserved_bytes});
  }
  std::stable_sort(changes.begin(), changes.end(), [](const PeakChange& a, const PeakChange& b) {
    return a.growth() > b.growth();
  });
  return changes;
}

}  // namespace vramtrace

#include "analysis/peaks.h"

#include <algorithm>
#include <map>

namespace vramtrace {
namespace {

std::vector<DevicePeak> AllPeaks(const Analysis& run) {
  std::map<std::pair<int32_t, Device>, uint64_t> highest;
  for (const ProcessAnalysis& process : run.processes) {
    for (const auto& [device, account] : process.accounts) {
      uint64_t& bytes = highest[{process.info().rank, device}];
      bytes = std::max(bytes, (*account)[run.selection.layer].totals().peak_bytes);
    }
  }
  std::vector<DevicePeak> peaks;
  for (const auto& [whose, bytes] : highest) {
    if (bytes > 0) peaks.push_back({whose.second, bytes});
  }
  std::stable_sort(peaks.begin(), peaks.end(),
                   [](const DevicePeak& a, const DevicePeak& b) { return a.bytes > b.bytes; });
  return peaks;
}

DeviceKind KindOf(const DevicePeak& peak) {
  return peak.device.is_gpu() ? DeviceKind::kCuda : peak.device.kind;
}

}  // namespace

std::vector<DevicePeak> DevicePeaks(const Analysis& run) {
  std::vector<DevicePeak> peaks = AllPeaks(run);
  const auto is_gpus = [](const DevicePeak& peak) { return peak.device.holds_gpu_memory(); };
  if (std::any_of(peaks.begin(), peaks.end(), is_gpus)) {
    std::erase_if(peaks, [](const DevicePeak& peak) { return KindOf(peak) == DeviceKind::kCpu; });
  }
  return peaks;
}

std::vector<PeakChange> ComparePeaks(const Analysis& before, const Analysis& after) {
  std::map<DeviceKind, std::vector<uint64_t>> earlier;
  for (const DevicePeak& peak : AllPeaks(before)) earlier[KindOf(peak)].push_back(peak.bytes);
  std::map<DeviceKind, size_t> paired;
  std::vector<PeakChange> changes;
  for (const DevicePeak& peak : DevicePeaks(after)) {
    const std::vector<uint64_t>& alike = earlier[KindOf(peak)];
    const size_t place = paired[KindOf(peak)]++;
    changes.push_back(
        {peak.device, alike.empty() ? 0 : alike[place < alike.size() ? place : 0], peak.bytes});
  }
  std::stable_sort(changes.begin(), changes.end(), [](const PeakChange& a, const PeakChange& b) {
    return a.growth() > b.growth();
  });
  return changes;
}

}  // namespace vramtrace

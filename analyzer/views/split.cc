#include "views/split.h"

#include <fmt/format.h>

#include "views/text.h"

namespace vramtrace {
namespace {

constexpr size_t kHoldingsShown = 6;

const char* ToolOf(Device device) {
  if (device.kind == DeviceKind::kMetal) return "Metal";
  return device.kind == DeviceKind::kHip ? "rocm-smi" : "nvidia-smi";
}

std::string RemainderLabel(Device device, const Account& account) {
  if (device.kind == DeviceKind::kMetal) return "no call explains: Metal's and MPS's own";
  return fmt::format("no call explains: context, kernels{}",
                     account.has_stream_ordered ? ", what stream-ordered pools keep" : "");
}

std::string WhyNoRemainder(Device device, const Footprint& footprint) {
  const std::optional<DeviceSample>& sample = footprint.fullest();
  if (!sample || sample->reach >= SampleReach::kProcess) return "no sample was taken in time";
  if (sample->reach == SampleReach::kNothing) {
    return fmt::format("{} is not there, or does not know the device",
                       device.kind == DeviceKind::kHip ? "ROCm SMI" : "NVML");
  }
  return fmt::format(
      "the driver gives no figure for this process, as in a container or under WSL; all processes "
      "together used up to {} of {}",
      FormatBytes(sample->used_bytes), FormatBytes(sample->capacity_bytes));
}

std::string HoldingLabel(const Holding& holding, Device device, const Sites& sites) {
  const std::string name = Printable(sites.names()[holding.name]);
  switch (holding.role) {
    case Role::kTensor:
      return "tensors";
    case Role::kWorkspace:
      return "PyTorch's workspaces";
    case Role::kPooled:
      return device.kind == DeviceKind::kMetal && name.empty() ? "in heaps" : "in pool " + name;
    default:
      return name.empty() ? "direct" : "direct, by " + name;
  }
}

}  // namespace

std::string FormatSplit(Device device, const Account& account, const Sites& sites) {
  std::vector<std::pair<uint64_t, std::string>> parts;
  for (const Holding& holding : account.HoldingsAtPeak()) {
    if (parts.size() <= kHoldingsShown) {
      parts.emplace_back(holding.bytes, HoldingLabel(holding, device, sites));
    } else {
      parts.back() = {parts.back().first + holding.bytes, "other libraries and pools"};
    }
  }
  if (account.CacheAtPeak() > 0) parts.emplace_back(account.CacheAtPeak(), "cache");
  const std::optional<Footprint::Remainder>& remainder = account.footprint.remainder();
  if (remainder) parts.emplace_back(remainder->bytes, RemainderLabel(device, account));
  if (parts.empty()) return {};

  uint64_t total = 0;
  std::vector<std::vector<std::string>> rows;
  for (auto& [bytes, label] : parts) {
    total += bytes;
    rows.push_back({"", FormatBytes(bytes), std::move(label)});
  }
  if (remainder) {
    return fmt::format("  at the peak, {} would show {}{}:\n{}", ToolOf(device),
                       remainder->exact ? "" : "about ", FormatBytes(total), FormatTable(rows, 2));
  }
  return fmt::format("  at the peak, the traced calls hold {}:\n{}    {} would show more, but {}\n",
                     FormatBytes(total), FormatTable(rows, 2), ToolOf(device),
                     WhyNoRemainder(device, account.footprint));
}

}  // namespace vramtrace

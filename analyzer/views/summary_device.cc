#include "views/summary_device.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "format/contents.h"
#include "format/line_table.h"
#include "format/model_costs.h"
#include "format/names.h"
#include "format/reserved.h"
#include "format/table.h"
#include "format/text.h"

namespace vramtrace {
namespace {

constexpr size_t kLinesShown = 5;
constexpr size_t kRegionsShown = 12;
constexpr size_t kHoldingsShown = 6;
constexpr uint64_t kMuchRounding = 1 << 20;

std::string FormatFailure(const ProcessAnalysis& process, const Failure& failure) {
  const Block& request = failure.request;
  const Sites& sites = process.replay->sites();
  return fmt::format("  last failure: {} at {}; {} returned error {}\n", FormatBytes(request.bytes),
                     FormatPlace(sites[request.site], process.info()),
                     Printable(sites.names()[request.name]), failure.status);
}

// Keeps the user's regions before a library's, and then those that rose most. They stay in the
// order in which they began.
void KeepHighest(std::vector<RegionTotals>& regions, size_t layer, size_t limit) {
  if (regions.size() <= limit) return;
  std::vector<size_t> order(regions.size());
  for (size_t i = 0; i < order.size(); ++i) order[i] = i;
  const auto rise = [&](size_t i) {
    const RegionUsage& usage = regions[i].usage[layer];
    return std::pair(regions[i].owner, usage.peak_bytes - usage.start_bytes);
  };
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return rise(a) > rise(b); });
  order.resize(limit);
  std::sort(order.begin(), order.end());
  std::vector<RegionTotals> kept;
  kept.reserve(order.size());
  for (const size_t i : order) kept.push_back(std::move(regions[i]));
  regions = std::move(kept);
}

std::string FormatRegions(const ProcessAnalysis& process, Device device, Layer layer,
                          size_t limit) {
  const auto index = static_cast<size_t>(layer);
  std::vector<RegionTotals> regions = process.replay->Regions();
  std::erase_if(regions, [device](const RegionTotals& region) { return region.device != device; });
  if (regions.empty()) return {};
  const size_t count = regions.size();
  KeepHighest(regions, index, limit);
  Rows rows = {{"start", "end", "peak", "change", "region", "repeats"}};
  for (const RegionTotals& region : regions) {
    const RegionUsage& usage = region.usage[index];
    rows.push_back({FormatBytes(usage.start_bytes), FormatBytes(usage.end_bytes),
                    FormatBytes(usage.peak_bytes), FormatChange(usage.change_bytes()),
                    Printable(region.name) + (region.is_open ? " (not ended)" : ""),
                    region.count == 1
                        ? ""
                        : fmt::format("the highest of {}; {} in all", FormatCount(region.count),
                                      FormatChange(region.total_change_bytes[index]))});
  }
  DropEmptyColumns(rows);
  std::string text = FormatTable(rows, 4);
  if (count > regions.size()) {
    text += fmt::format("  {}; --json shows them\n",
                        FormatCount(count - regions.size(), "more region"));
  }
  return text;
}

const char* ToolOf(Device device) {
  if (device.kind == DeviceKind::kMetal) return "Metal";
  return device.kind == DeviceKind::kHip ? "amd-smi" : "nvidia-smi";
}

std::string RemainderLabel(Device device, const Account& account) {
  if (device.kind == DeviceKind::kMetal) return "no call explains: Metal's and MPS's own";
  return fmt::format("no call explains: context, kernels{}",
                     account.has_stream_ordered ? ", what stream-ordered pools keep" : "");
}

std::string WhyNoRemainder(Device device, const Footprint& footprint, uint64_t traced_bytes) {
  const std::optional<DeviceSample>& sample = footprint.fullest();
  if (!sample || sample->reach >= SampleReach::kProcess) return "no sample was taken in time";
  if (sample->reach == SampleReach::kNothing) {
    return fmt::format("{} is not there, or does not know the device",
                       device.kind == DeviceKind::kHip ? "AMD's SMI library" : "NVML");
  }
  std::string why =
      "the driver gives no figure for this process, as in some containers or under WSL";
  // A lower sample came before the peak, and says nothing of it.
  if (sample->used_bytes < traced_bytes) return why;
  return fmt::format("{}; all processes together used up to {} of {}", why,
                     FormatBytes(sample->used_bytes), FormatBytes(sample->capacity_bytes));
}

std::string HoldingLabel(const Holding& holding, Device device, const Sites& sites) {
  const std::string name = Printable(sites.names()[holding.name]);
  switch (holding.role) {
    case Role::kTensor:
      return "tensors";
    case Role::kWorkspace:
      return fmt::format("{}'s workspaces", Frameworks()[kPyTorch].name);
    case Role::kPooled:
      if (const FrameworkId id = FrameworkOfPool(name); id != kNoFramework)
        return fmt::format("{}'s {}", Frameworks()[id].name, Frameworks()[id].blocks_word);
      return device.kind == DeviceKind::kMetal && name.empty() ? "in heaps" : "in pool " + name;
    default:
      return name.empty() ? "direct" : "direct, by " + name;
  }
}

// The peak of the managed segments that this GPU's blocks lie in, or 0. The trace has such blocks
// on the GPU, as their allocator does, and their segments on `managed`.
uint64_t ManagedSegmentBytes(const ProcessDevice& of) {
  const auto& accounts = of.replay().ledger().accounts();
  const auto managed = accounts.find({DeviceKind::kManaged, 0});
  if (managed == accounts.end() || of.account->peak_in_use() <= of.account->reserved_at_peak)
    return 0;
  const uint64_t reserved = managed->second[Layer::kDriver].totals().peak_bytes;
  return reserved - std::min(reserved, managed->second.peak_in_use());
}

// The process's memory on one GPU at its peak, part by part. That is the peak of reserved memory,
// if it has one of its own.
std::string FormatSplit(const ProcessDevice& of, const std::optional<Reserved>& reserved,
                        bool has_managed_blocks, Brevity brevity) {
  const Device device = of.device;
  const Account& account = *of.account;
  const bool by_reason = reserved && (reserved->has_own_peak() || reserved->is_much_unused());
  const char* when = by_reason && reserved->in_use_bytes < account.peak_in_use()
                         ? "at the peak of reserved memory"
                         : "at the peak";
  Parts parts;
  for (const Holding& holding : by_reason ? reserved->holdings : account.HoldingsAtPeak()) {
    if (parts.size() <= kHoldingsShown) {
      parts.emplace_back(holding.bytes, HoldingLabel(holding, device, of.replay().sites()));
    } else {
      parts.back() = {parts.back().first + holding.bytes, "other libraries and pools"};
    }
  }
  if (by_reason) {
    const Parts cache = CacheParts(reserved->cache, of.replay());
    parts.insert(parts.end(), cache.begin(), cache.end());
  } else if (account.CacheAtPeak() > 0) {
    parts.emplace_back(account.CacheAtPeak(), "cache");
  }
  if (has_managed_blocks) {
    when = "at the peak";
    parts = {{account.reserved_at_peak, "reserved on the device itself"}};
  }
  const std::optional<Footprint::Remainder>& remainder = account.footprint.remainder();
  if (remainder) parts.emplace_back(remainder->bytes, RemainderLabel(device, account));
  if (parts.empty()) return {};

  uint64_t total = 0;
  Rows rows;
  for (auto& [bytes, label] : parts) {
    total += bytes;
    rows.push_back({"", FormatBytes(bytes), std::move(label)});
  }
  if (brevity >= (by_reason ? Brevity::kVerdicts : Brevity::kShortSides)) {
    if (!remainder) return {};
    const std::string context =
        remainder->bytes > 0
            ? fmt::format(", with {} of context and kernels", FormatBytes(remainder->bytes))
            : "";
    return fmt::format("  {}, {} would show {}{}{}\n", when, ToolOf(device),
                       remainder->exact ? "" : "about ", FormatBytes(total), context);
  }
  if (remainder) {
    return fmt::format("  {}, {} would show {}{}:\n{}", when, ToolOf(device),
                       remainder->exact ? "" : "about ", FormatBytes(total), FormatTable(rows, 2));
  }
  return fmt::format("  {}, the traced calls hold {}:\n{}    {} would show more, but {}\n", when,
                     FormatBytes(total), FormatTable(rows, 2), ToolOf(device),
                     WhyNoRemainder(device, account.footprint, total));
}

// If one line holds most of the peak, the frames that tell its blocks apart.
std::string FormatHeaviestLine(const ProcessDevice& device, const UserCode& user_code) {
  constexpr size_t kPartsShown = 4;
  const std::vector<LineTotals> lines = device.tally().Lines();
  if (lines.empty() || lines.front().at_peak_bytes <= device.peak() / 2) return {};
  const SiteId site = lines.front().site;
  const std::vector<LinePart> parts =
      SplitLine(BlocksAtPeak(*device.process, device.device), site, device.replay(), user_code);
  if (parts.empty()) return {};
  return fmt::format("  {} at the peak:\n{}", FormatPlace(site, device.replay()),
                     FormatLineParts(parts, device.replay(), kPartsShown));
}

}  // namespace

std::string FormatDevice(const ProcessDevice& device, const DeviceOptions& options, Style style) {
  constexpr std::array kAdjectives = {"reserved", "in use", "in use", "imported"};
  const Account& account = *device.account;
  const Replay& replay = device.replay();
  const Totals& totals = device.tally().totals();
  const Brevity brevity = options.brevity;
  const bool has_failed = device.process->HasFailedOn(account);
  const bool is_brief = (options.is_beside_gpu && brevity >= Brevity::kShortSides) ||
                        (brevity >= (has_failed ? Brevity::kShortTables : Brevity::kVerdicts) &&
                         (has_failed || !options.is_most_pressed));
  const bool opens_up =
      device.layer == Layer::kInUse && !options.is_beside_gpu && !has_failed && !is_brief;
  const Contents contents = opens_up ? ContentsAtPeak(*device.process, device.device) : Contents();

  std::string title =
      fmt::format("{}  peak {} {}", device.device.Name(), FormatBytes(totals.peak_bytes),
                  kAdjectives.at(static_cast<size_t>(device.layer)));
  if (totals.peak_bytes > 0) title += ", at " + FormatPlace(totals.peak_site, replay);
  if (contents.when != Contents::kUnknown) title += fmt::format(", {}", FormatWhen(contents.when));
  const uint64_t reserved = account[Layer::kDriver].totals().peak_bytes;
  if (reserved > totals.peak_bytes) title += fmt::format("; {} reserved", FormatBytes(reserved));
  std::string text = style.Heading(title) + '\n';
  const bool is_short = brevity >= Brevity::kShortTables;
  if (contents.is_known())
    text += FormatCategories(contents, replay,
                             brevity == Brevity::kVerdicts ? 4
                             : is_short                    ? 5
                                                           : kCategories);
  if (device.layer == Layer::kInUse) text += FormatMappedWeights(*device.process, device.device);
  if (opens_up && options.is_most_pressed &&
      !(options.has_verdict && brevity == Brevity::kVerdicts))
    text +=
        FormatSavings(FindSavings(*device.process, device.device), *device.process, device.device);
  if (opens_up && options.is_most_pressed)
    text += FormatModelCosts(*device.process, device.device, false);
  if (!is_brief && !is_short) {
    text += fmt::format("  {}, {}", FormatCount(totals.allocations, "allocation"),
                        FormatCount(totals.frees, "free"));
    if (totals.failed > 0) text += fmt::format(", {} failed", FormatCount(totals.failed));
    text += fmt::format("; {} at the end\n", FormatBytes(totals.live_bytes));
  }
  // An out-of-memory has its own verdict, further up.
  if (account.last_failure && !account.last_failure->is_for_memory())
    text += FormatFailure(*device.process, *account.last_failure);
  const Totals& imported = account[Layer::kImported].totals();
  if (imported.allocations > 0 && device.layer != Layer::kImported) {
    text += fmt::format("  not counted: up to {} imported, at {}; --layer imported shows it\n",
                        FormatBytes(imported.peak_bytes), FormatPlace(imported.peak_site, replay));
  }
  // Beside a GPU, the CPU's lines are seldom the question.
  const bool has_lines =
      !is_brief && !(options.is_beside_gpu && device.device.kind == DeviceKind::kCpu);
  if (has_lines && !(brevity == Brevity::kVerdicts && contents.is_known()))
    text += FormatLineTable(device.tally(), replay, is_short ? 2 : kLinesShown);
  if (opens_up && !contents.is_known()) text += FormatHeaviestLine(device, *options.user_code);
  if (has_lines)
    text += FormatRegions(*device.process, device.device, device.layer,
                          brevity == Brevity::kVerdicts ? 3 : kRegionsShown);
  if (device.layer != Layer::kInUse || !device.device.is_known()) return text;

  const std::optional<Reserved> split = SplitReserved(*device.process, device.device);
  if (device.device.is_gpu()) {
    const uint64_t managed = ManagedSegmentBytes(device);
    text += FormatSplit(device, split, managed > 0, brevity);
    if (managed > 0) {
      text += fmt::format(
          "  its blocks also lie in up to {} of managed memory, which may be on the host\n",
          FormatBytes(managed));
    }
  }
  if (!split) return text;
  if (split->rounding_bytes > split->bytes / 8 && split->rounding_bytes >= kMuchRounding) {
    text += fmt::format("  {} was asked for, and {} is rounding\n",
                        FormatBytes(split->in_use_bytes - split->rounding_bytes),
                        FormatBytes(split->rounding_bytes));
  }
  const std::string advice = account.last_out_of_memory ? "" : FormatReservedAdvice(*split);
  return advice.empty() ? text : fmt::format("{}  to reserve less: {}\n", text, advice);
}

}  // namespace vramtrace

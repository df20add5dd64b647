#include "format/stats.h"

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "format/json.h"
#include "format/moment.h"
#include "format/names.h"
#include "format/notes.h"
#include "format/reserved.h"
#include "format/table.h"
#include "format/text.h"

namespace vramtrace {
namespace {

// The counters that can be known, under PyTorch's names. `active` equals `allocation`: a block
// stays active after its free only if another stream still uses it, which is not seen.
std::vector<std::pair<const char*, const PoolCounters*>> NamedCounters(
    const AllocatorStats& counters) {
  std::vector<std::pair<const char*, const PoolCounters*>> known = {
      {"allocation", &counters.allocation},
      {"allocated_bytes", &counters.allocated_bytes},
      {"active", &counters.allocation},
      {"active_bytes", &counters.allocated_bytes},
      {"reserved_bytes", &counters.reserved_bytes}};
  if (counters.has_plain_segments) {
    known.insert(known.end(), {{"segment", &counters.segment},
                               {"inactive_split", &counters.inactive_split},
                               {"inactive_split_bytes", &counters.inactive_split_bytes}});
  }
  return known;
}

std::vector<std::pair<const char*, uint64_t>> NamedCounts(const AllocatorStats& counters) {
  std::vector<std::pair<const char*, uint64_t>> known;
  if (counters.has_plain_segments) {
    known = {{"num_device_alloc", counters.segment.all.allocated},
             {"num_device_free", counters.segment.all.freed},
             {"num_alloc_retries", counters.retries}};
  }
  known.emplace_back("num_ooms", counters.out_of_memory);
  return known;
}

std::string FormatAdvice(const Advice& advice, const Replay& replay) {
  const std::string line = advice.line
                               ? fmt::format("{} ({})", FormatPlace(advice.line->site, replay),
                                             FormatBytes(advice.line->at_peak_bytes))
                               : "no line";
  const Framework& framework = Frameworks()[advice.framework];
  switch (advice.kind) {
    case Advice::kFragmented:
      return fmt::format(
          "much of the cache lies between live blocks, most of all in the segments taken at {}: {}",
          line,
          framework.fragmentation_setting.empty()
              ? "keep blocks that live long apart from those that come and go"
              : fmt::format("set {}", framework.fragmentation_setting));
    case Advice::kNearlyFull:
      return "the device is nearly full: shrink the batch, or what is made at " + line;
    case Advice::kMostlyIdle:
      return "the device has room for a larger batch, or another job; the most is held at " + line;
    case Advice::kMuchUnused:
      break;
  }
  return fmt::format(
      "the cache keeps much that is not in use, most of it taken at {}: {}, if others need the "
      "device",
      line,
      framework.release_call.empty() ? "have the pool take less, or give some back"
                                     : fmt::format("call {} after that", framework.release_call));
}

// The advice for fragmentation says what that for split segments would.
std::vector<std::string> AllAdvice(const Stats& stats) {
  std::vector<std::string> all;
  if (stats.reserved && stats.reserved->cache.main_reason() != Cache::kSplitSegments)
    all.push_back(FormatReservedAdvice(*stats.reserved));
  std::erase(all, "");
  for (const Advice& advice : stats.advice)
    all.push_back(FormatAdvice(advice, stats.device.replay()));
  return all;
}

std::string FormatRatio(const char* name, const std::optional<double>& ratio) {
  return fmt::format("{} {}", name, ratio ? fmt::format("{:.2f}", *ratio) : "unknown");
}

}  // namespace

std::string FormatStats(const Stats& stats, const Analysis& analysis, Style style) {
  Rows rows = {{"current", "peak", "allocated", "freed", "counter", "of"}};
  for (const auto& [name, pools] : NamedCounters(stats.counters)) {
    const auto figure = [bytes = std::string_view(name).ends_with("_bytes")](uint64_t value) {
      return bytes ? FormatBytes(value) : FormatCount(value);
    };
    for (const auto& [pool, counter] : pools->ByName()) {
      rows.push_back({figure(counter->current), figure(counter->peak), figure(counter->allocated),
                      figure(counter->freed), counter == &pools->all ? name : "", pool});
    }
  }
  std::string text = style.Heading(
      fmt::format("{}  capacity {}", DeviceLabel(*stats.device.process, stats.device.device),
                  stats.capacity ? FormatBytes(*stats.capacity) : "unknown"));
  text += '\n' + FormatTable(rows, 4);
  for (const auto& [name, count] : NamedCounts(stats.counters))
    text += fmt::format("  {} {}", name, FormatCount(count));
  text += fmt::format("\n\n{}: {}, {}, {}, {}\n", FormatMoment(stats.ratios_at),
                      FormatRatio("fragmentation", stats.fragmentation),
                      FormatRatio("utilisation", stats.utilisation),
                      FormatRatio("reservation", stats.reservation),
                      FormatRatio("reserved but unused", stats.unused));
  if (const std::optional<Reserved>& reserved = stats.reserved) {
    Rows parts = {
        {FormatBytes(reserved->in_use_bytes),
         fmt::format("in use, with {} of rounding", FormatBytes(reserved->rounding_bytes))}};
    for (const auto& [bytes, label] : CacheParts(reserved->cache, stats.device.replay()))
      parts.push_back({FormatBytes(bytes), label});
    text += fmt::format("reserved memory at its peak of {}:\n{}", FormatBytes(reserved->bytes),
                        FormatTable(parts, 1));
  }
  for (const std::string& advice : AllAdvice(stats)) text += "advice: " + advice + '\n';
  return text + FormatNotes(analysis, style);
}

std::string StatsJson(const Stats& stats, const Analysis& analysis) {
  using json::OrNull;
  json::Json view = json::Whose(*stats.device.process, stats.device.device);
  for (const auto& [name, pools] : NamedCounters(stats.counters)) {
    for (const auto& [pool, counter] : pools->ByName()) {
      const std::string key = fmt::format("{}.{}.", name, pool);
      view.update({{key + "current", counter->current},
                   {key + "peak", counter->peak},
                   {key + "allocated", counter->allocated},
                   {key + "freed", counter->freed}});
    }
  }
  for (const auto& [name, count] : NamedCounts(stats.counters)) view[name] = count;
  view.update({{"capacity_bytes", OrNull(stats.capacity)},
               {"ratios_at", MomentName(stats.ratios_at)},
               {"fragmentation", OrNull(stats.fragmentation)},
               {"utilisation", OrNull(stats.utilisation)},
               {"reservation", OrNull(stats.reservation)},
               {"waste", OrNull(stats.unused)},
               {"reserved", stats.reserved ? ReservedJson(*stats.reserved) : json::Json()},
               {"advice", AllAdvice(stats)}});
  return json::Dump(analysis, view);
}

}  // namespace vramtrace

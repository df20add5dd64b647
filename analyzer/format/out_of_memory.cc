#include "format/out_of_memory.h"

#include <fmt/format.h>

#include <array>

#include "format/groups.h"
#include "format/names.h"
#include "format/text.h"

namespace vramtrace {
namespace {

std::string FormatDeviceUse(const OutOfMemory& at) {
  std::string text = FormatBytes(at.in_use_bytes) + " in use";
  if (at.cached_bytes > 0) {
    text += fmt::format(", {} free in the cache", FormatBytes(at.cached_bytes));
    if (at.largest_gap) text += fmt::format(" (largest gap {})", FormatBytes(*at.largest_gap));
  }
  if (at.unexplained_bytes.value_or(0) > 0) {
    text += fmt::format(", {} context", FormatBytes(at.unexplained_bytes.value_or(0)));
  }
  if (at.others_bytes.value_or(0) > 0) {
    text += fmt::format(", {} {}", FormatBytes(at.others_bytes.value_or(0)),
                        at.unexplained_bytes ? "other processes" : "context and other processes");
  }
  return at.capacity ? fmt::format("of {}: {}", FormatBytes(*at.capacity), text) : text;
}

std::string FormatRequest(const OutOfMemory& verdict) {
  const Replay& replay = verdict.replay();
  const Block& request = verdict.request;
  const std::string shape = FormatShape(replay.catalog().FindShape(request.shape));
  const std::string pool =
      request.api != Api::kPool
          ? ""
          : fmt::format("; {} was out of memory", Printable(replay.sites().names()[request.name]));
  return fmt::format("  wanted {}{} at {}{}  {}\n", FormatBytes(request.bytes),
                     shape.empty() ? "" : " for " + shape, FormatPlace(request.site, replay), pool,
                     Printable(replay.sites()[request.site].source));
}

}  // namespace

std::string FormatCause(const OutOfMemory& verdict) {
  const Block& request = verdict.request;
  const Framework& framework =
      Frameworks()[request.role == Role::kDirect ? kNoFramework : request.framework];
  switch (verdict.cause) {
    case OutOfMemory::kHugeRequest:
      return "the request alone is larger than the device";
    case OutOfMemory::kFragmentation: {
      // The setting is of no use if it is on already, or if the driver's pools serve the tensors.
      const bool helps =
          verdict.largest_gap && !IsDriver(request.api) && !framework.fragmentation_setting.empty();
      return "fragmentation: there are enough free bytes, but not in one piece" +
             (helps ? fmt::format("; try {}", framework.fragmentation_setting) : "");
    }
    case OutOfMemory::kOtherProcesses:
      return verdict.unexplained_bytes
                 ? "other processes hold much of the device"
                 : "other processes, or memory that no call explains, hold much of the device";
    case OutOfMemory::kLimit:
      if (request.api == Api::kPool) return "the pool is full, though the device has room";
      return fmt::format(
          "the device had room when last sampled: there is a limit, {}or another process has just "
          "taken it",
          framework.limit_setting.empty() ? ""
                                          : fmt::format("such as {}, ", framework.limit_setting));
    case OutOfMemory::kLiveBlocks:
      break;
  }
  return verdict.capacity ? "live blocks fill the device"
                          : "live blocks, as far as the trace tells: the device was not sampled";
}

std::string FormatOutOfMemory(const OutOfMemory& verdict, size_t line_limit, Style style) {
  const Snapshot& snapshot = verdict.snapshot;
  const std::string title = fmt::format(
      "OUT OF MEMORY on {}, {} in{}", snapshot.device.Name(), FormatDuration(snapshot.time_us),
      verdict.count > 1 ? "; the last of " + FormatCount(verdict.count) : "");
  const std::string request = FormatRequest(verdict);
  const std::string holders = FormatGroups(snapshot, verdict.holders, GroupBy::kLine, line_limit);
  return fmt::format("{}\n  cause: {}\n  {}\n{}", style.Alarm(title), FormatCause(verdict),
                     FormatDeviceUse(verdict),
                     verdict.blames_request ? request + holders : holders + request);
}

json::Json OutOfMemoryJson(const OutOfMemory& verdict) {
  using json::Json;
  using json::OrNull;
  constexpr std::array kCauses = {"live_blocks", "huge_request", "fragmentation", "other_processes",
                                  "limit"};
  const Snapshot& snapshot = verdict.snapshot;
  const Replay& replay = verdict.replay();
  Json holders = Json::array();
  for (const BlockGroup& group : verdict.holders) {
    holders.push_back(json::With(json::Place(replay.sites()[group.largest.site]),
                                 {{"blocks", group.blocks}, {"bytes", group.bytes}}));
  }
  Json row = json::Whose(*snapshot.process, snapshot.device);
  row.update({{"cause", kCauses.at(verdict.cause)},
              {"count", verdict.count},
              {"time_us", snapshot.time_us},
              {"bytes", verdict.request.bytes}});
  row.update(json::Tensor(replay.catalog().FindShape(verdict.request.shape)));
  row.update(json::Place(replay.sites()[verdict.request.site]));
  row.update({{"in_use_bytes", verdict.in_use_bytes},
              {"cached_bytes", verdict.cached_bytes},
              {"largest_gap_bytes", OrNull(verdict.largest_gap)},
              {"unexplained_bytes", OrNull(verdict.unexplained_bytes)},
              {"others_bytes", OrNull(verdict.others_bytes)},
              {"capacity_bytes", OrNull(verdict.capacity)},
              {"holders", std::move(holders)}});
  return row;
}

}  // namespace vramtrace

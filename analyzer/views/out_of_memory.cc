#include "views/out_of_memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "replay/segment_map.h"
#include "views/text.h"

namespace vramtrace {
namespace {

// PyTorch asks the driver for up to this much more than it needs, and drivers keep some back.
constexpr uint64_t kLeeway = 32 << 20;

uint64_t Less(uint64_t a, uint64_t b) { return a - std::min(a, b); }

OutOfMemory::Cause CauseOf(const OutOfMemory& at) {
  const uint64_t wanted = at.failure.request.bytes;
  if (at.capacity && wanted > *at.capacity) return OutOfMemory::kHugeRequest;
  if (at.cached_bytes >= wanted && at.largest_gap.value_or(0) < wanted)
    return OutOfMemory::kFragmentation;
  if (!at.capacity) return OutOfMemory::kLiveBlocks;
  const uint64_t ours = at.in_use_bytes + at.cached_bytes + at.unexplained_bytes.value_or(0);
  const uint64_t others = at.others_bytes.value_or(0);
  const uint64_t room_if_alone = Less(*at.capacity, ours);
  const uint64_t room = Less(room_if_alone, others);
  if (room >= wanted + kLeeway) return OutOfMemory::kLimit;
  // Any of these might have just made room. It is a cause only if it is a fair share of the device.
  const auto is_large = [&at](uint64_t bytes) { return bytes >= *at.capacity / 10; };
  if (room_if_alone >= wanted && is_large(others)) return OutOfMemory::kOtherProcesses;
  const bool fits_if_packed = room + at.cached_bytes >= wanted;
  return fits_if_packed && is_large(at.cached_bytes) ? OutOfMemory::kFragmentation
                                                     : OutOfMemory::kLiveBlocks;
}

std::string FormatBudget(const OutOfMemory& at) {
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

}  // namespace

OutOfMemory::OutOfMemory(const Snapshot& at_failure)
    : snapshot(at_failure),
      failure(at_failure.account->last_out_of_memory.value_or(Failure{})),
      count(at_failure.account->out_of_memory) {
  uint64_t reserved = 0;
  bool has_addresses = true;
  SegmentMap map;
  // Segments go first, to have their blocks put in them.
  for (const bool segments : {true, false}) {
    for (const Block& block : snapshot.blocks) {
      if ((block.role == Role::kSegment) != segments) continue;
      map.Add(block);
      if (block.In(Layer::kInUse)) in_use_bytes += block.bytes;
      if (block.In(Layer::kDriver)) reserved += block.bytes;
      if (segments && block.memory == Memory::kPhysical) has_addresses = false;
    }
  }
  cached_bytes = Less(reserved, in_use_bytes);
  if (has_addresses) largest_gap = map.LargestGap();

  // The last sample before the failure, or else the run's fullest.
  const Footprint& footprint = snapshot.account->footprint;
  const std::optional<DeviceSample> sample =
      snapshot.sample ? snapshot.sample : footprint.fullest();
  if (sample && sample->capacity_bytes != 0) {
    capacity = sample->capacity_bytes;
    others_bytes = Less(sample->used_bytes, sample->process_bytes);
    if (sample->reach >= SampleReach::kProcess) {
      unexplained_bytes = footprint.remainder().value_or(Footprint::Remainder{}).bytes;
    }
  }
  cause = CauseOf(*this);
}

const char* OutOfMemory::CauseName() const {
  constexpr std::array kNames = {"live_blocks", "huge_request", "fragmentation", "other_processes",
                                 "limit"};
  return kNames.at(cause);
}

std::string OutOfMemory::Explain() const {
  switch (cause) {
    case kHugeRequest:
      return "the request alone is larger than the device";
    case kFragmentation:
      return std::string("fragmentation: there are enough free bytes, but not in one piece") +
             (failure.request.api == Api::kTorch && largest_gap
                  ? "; try PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"
                  : "");
    case kOtherProcesses:
      return unexplained_bytes
                 ? "other processes hold much of the device"
                 : "other processes, or memory that no call explains, hold much of the device";
    case kLimit:
      if (failure.request.api == Api::kPool) return "the pool is full, though the device has room";
      return fmt::format(
          "the device had room when last sampled: there is a limit, {}or another process has just "
          "taken it",
          failure.request.role == Role::kDirect ? "" : "such as set_per_process_memory_fraction, ");
    default:
      return capacity ? "live blocks fill the device"
                      : "live blocks, as far as the trace tells: the device was not sampled";
  }
}

std::vector<Snapshot> SnapshotsAtOutOfMemory(const Analysis& analysis,
                                             const ProcessAnalysis& process) {
  return TakeSnapshots(analysis, process, Moment::Parse("oom"));
}

std::string FormatOutOfMemory(const OutOfMemory& verdict, size_t line_limit) {
  const Snapshot& snapshot = verdict.snapshot;
  const Replay& replay = *snapshot.process->replay;
  const Block& request = verdict.failure.request;
  const Site& site = replay.sites()[request.site];
  const std::string shape = FormatShape(replay.catalog().FindShape(request.shape));
  const std::string pool =
      request.api != Api::kPool
          ? ""
          : fmt::format("; {} was out of memory", Printable(replay.sites().names()[request.name]));
  const std::string asked =
      fmt::format("  wanted {}{} at {}{}  {}\n", FormatBytes(request.bytes),
                  shape.empty() ? "" : " for " + shape, FormatPlace(site, replay.process()), pool,
                  Printable(site.source));
  const std::string holders = FormatGroups(snapshot, Layer::kInUse, GroupBy::kLine, line_limit);
  // The line to look at comes first.
  const bool blames_request =
      verdict.cause == OutOfMemory::kHugeRequest || request.bytes > verdict.in_use_bytes;
  return fmt::format(
      "OUT OF MEMORY on {}, {} in{}\n  cause: {}\n  {}\n{}", snapshot.device.Name(),
      FormatDuration(snapshot.time_us),
      verdict.count > 1 ? fmt::format("; the last of {}", FormatCount(verdict.count)) : "",
      verdict.Explain(), FormatBudget(verdict), blames_request ? asked + holders : holders + asked);
}

}  // namespace vramtrace

// Counters, regions, marks and failures, as the track events of Perfetto's trace.proto.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "analysis/second_pass.h"
#include "export/formats.h"
#include "export/protobuf.h"
#include "format/groups.h"
#include "format/names.h"
#include "format/text.h"
#include "replay/marks.h"

namespace vramtrace {
namespace {

enum PacketField { kTimestamp = 8, kSequence = 10, kTrackEvent = 11, kTrackDescriptor = 60 };
enum TrackField { kUuid = 1, kTrackName = 2, kParent = 5, kCounter = 8 };
enum EventField { kAnnotation = 4, kType = 9, kTrack = 11, kEventName = 23, kValue = 30 };
enum EventType : uint64_t { kSliceBegin = 1, kSliceEnd = 2, kInstant = 3, kCounterValue = 4 };

constexpr size_t kMostGroupCounters = 32;  // For each device.
constexpr std::array kCounterNames = {"reserved", "framework", "in use", "imported"};

Message CountsBytes() { return Message().Add(3, 3); }
Message Annotation(std::string_view name, std::string_view text) {
  return Message().Add(10, name).Add(6, text);
}

// Pids repeat from host to host, so a process is a plain track, which the others are under.
class ProcessTracks {
 public:
  ProcessTracks(const ExportJob& job, const ProcessAnalysis& process, uint64_t& tracks_made)
      : job_(job), process_(process), tracks_made_(tracks_made) {
    parent_ = NewTrack(Message().Add(kTrackName, fmt::format("{}: {}", ProcessLabel(process),
                                                             Printable(process.info().command))));
    if (!job.by) return;
    for (const auto& [device, account] : process.accounts) {
      ChooseGroups({&process, device, account, job.analysis.selection.layer}, *job.by);
    }
  }

  void OnChange(const Change& change) {
    const Selection& selection = job_.analysis.selection;
    const Block& block = change.block;
    if (!selection.Includes(block.device)) return;
    time_us_ = change.event.time_us;
    if (change.kind == Change::kFailed) {
      if (!block.In(selection.layer)) return;
      const std::string name =
          fmt::format("{} failed on {}", FormatBytes(block.bytes), block.device.Name());
      WriteEvent(kInstant, NamedTrack("failures", 0),
                 Placed(name, block.site)
                     .Add(kAnnotation, Annotation("for", FormatContents(block, *process_.replay))));
      return;
    }
    if (block.In(selection.layer) && change.reason != Change::kFailedFree) CountGroup(change);
    // An amendment is one step, after which the block may have left the layer.
    const bool is_amended = change.is_amendment();
    if (change.reason == Change::kFailedFree || (is_amended && change.kind == Change::kRemoved))
      return;
    if (block.In(Layer::kDriver)) Count(change, Layer::kDriver);
    if (selection.layer != Layer::kDriver && (block.In(selection.layer) || is_amended)) {
      Count(change, selection.layer);
    }
  }

  // Slices on one track must nest, and regions need not. So each takes the first free one of
  // several tracks of one name, which Perfetto shows as one.
  void OnMark(const Mark& mark) {
    time_us_ = mark.time_us;
    if (mark.kind == Mark::kPoint) {
      WriteEvent(kInstant, NamedTrack("marks", 0), Placed(mark.name, mark.site));
      return;
    }
    const bool begins = mark.kind == Mark::kBegin;
    const size_t lane =
        std::find(lanes_.begin(), lanes_.end(), begins ? 0 : mark.region) - lanes_.begin();
    if (lane == lanes_.size()) lanes_.emplace_back();
    lanes_[lane] = begins ? mark.region : 0;
    WriteEvent(begins ? kSliceBegin : kSliceEnd, NamedTrack("regions", lane),
               begins ? Placed(mark.name, mark.site) : Message());
  }

 private:
  struct GroupCounter {
    uint64_t track = 0;
    uint64_t bytes = 0;
  };
  struct GroupCounters {
    Groups groups;
    std::map<Groups::Id, GroupCounter> counters = {};
  };

  // With --by, the groups that reach highest each get a counter.
  void ChooseGroups(const ProcessDevice& device, GroupBy by) {
    GroupTotals totals = SumOverRun(job_.analysis, device, by);
    std::vector<LineTotals> highest = totals.tally.Lines();
    std::stable_sort(highest.begin(), highest.end(), [](const LineTotals& a, const LineTotals& b) {
      return a.high_bytes > b.high_bytes;
    });
    highest.resize(std::min(highest.size(), kMostGroupCounters));
    GroupCounters& chosen =
        groups_.emplace(device.device, GroupCounters{std::move(totals.groups)}).first->second;
    for (const LineTotals& group : highest) {
      chosen.counters[group.site].track = NewCounter(
          device.device, FormatGroup(chosen.groups.example(group.site), device.replay(), by));
    }
  }

  void CountGroup(const Change& change) {
    const auto of_device = groups_.find(change.block.device);
    if (of_device == groups_.end()) return;
    auto& [groups, counters] = of_device->second;
    const auto entry = counters.find(groups.Of(change.block));
    if (entry == counters.end()) return;
    GroupCounter& counter = entry->second;
    counter.bytes += change.kind == Change::kAdded ? change.block.bytes : -change.block.bytes;
    WriteEvent(kCounterValue, counter.track, Message().Add(kValue, counter.bytes));
  }

  uint64_t NewCounter(Device device, std::string_view name) {
    return NewTrack(Message()
                        .Add(kTrackName, fmt::format("{} {}", device.Name(), name))
                        .Add(kParent, parent_)
                        .Add(kCounter, CountsBytes()));
  }

  Message Placed(std::string_view name, SiteId site) const {
    const std::string place = FormatPlace(process_.replay->sites()[site], process_.info());
    return Message().Add(kEventName, Printable(name)).Add(kAnnotation, Annotation("line", place));
  }

  void Count(const Change& change, Layer layer) {
    uint64_t& track = counters_[{change.block.device, layer}];
    if (track == 0)
      track = NewCounter(change.block.device, kCounterNames.at(static_cast<size_t>(layer)));
    WriteEvent(kCounterValue, track,
               Message().Add(kValue, change.account[layer].totals().live_bytes));
  }

  uint64_t NamedTrack(std::string_view name, size_t lane) {
    uint64_t& track = named_[{name, lane}];
    if (track == 0) track = NewTrack(Message().Add(kTrackName, name).Add(kParent, parent_));
    return track;
  }

  uint64_t NewTrack(Message track) {
    WritePacket(Message().Add(kTrackDescriptor, track.Add(kUuid, ++tracks_made_)));
    return tracks_made_;
  }

  // Perfetto sorts by time, and a thread may have read the clock before the one ahead of it.
  void WriteEvent(EventType type, uint64_t track, Message event) {
    latest_us_ = std::max(latest_us_, time_us_);
    const uint64_t unix_us = static_cast<uint64_t>(process_.info().start_unix_us) + latest_us_;
    WritePacket(Message()
                    .Add(kTimestamp, unix_us * 1000)
                    .Add(kTrackEvent, event.Add(kType, type).Add(kTrack, track)));
  }

  void WritePacket(Message packet) {
    job_.write(Message().Add(1, packet.Add(kSequence, 1)).bytes());
  }

  const ExportJob& job_;
  const ProcessAnalysis& process_;
  uint64_t& tracks_made_;
  uint64_t parent_ = 0;
  uint64_t time_us_ = 0;
  uint64_t latest_us_ = 0;
  std::map<std::pair<Device, Layer>, uint64_t> counters_;
  std::map<std::pair<std::string_view, size_t>, uint64_t> named_;
  std::map<Device, GroupCounters> groups_;
  std::vector<uint64_t> lanes_;  // The region that is open in each, or 0.
};

}  // namespace

void ExportPerfetto(const ExportJob& job) {
  uint64_t tracks_made = 0;
  for (const ProcessAnalysis& process : job.analysis.processes) {
    if (process.is_helper) continue;
    ProcessTracks tracks(job, process, tracks_made);
    ReplayAgain(
        job.analysis, process, [&tracks](const Change& change) { tracks.OnChange(change); },
        [&tracks](const Mark& mark) { tracks.OnMark(mark); });
  }
}

}  // namespace vramtrace

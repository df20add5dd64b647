// A snapshot of one device, as torch.cuda.memory._dump_snapshot() writes them.
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/second_pass.h"
#include "base/error.h"
#include "export/formats.h"
#include "export/pickle.h"
#include "format/groups.h"
#include "format/names.h"
#include "format/text.h"
#include "replay/allocator_stats.h"
#include "replay/live_set.h"
#include "replay/segment_map.h"

namespace vramtrace {
namespace {

// The viewer holds every entry in the browser's memory.
constexpr size_t kMostChanges = 100'000;

struct Entry {
  Change::Kind kind;
  Block block;
  uint64_t time_us;
  bool is_loose;  // The viewer wants each block in a segment, so this gets one of its own.
  uint64_t device_free;
};

// The live blocks, and the latest changes that led to them.
class RecentChanges {
 public:
  void Add(const Change& change) {
    const Block& block = change.block;
    live_.OnChange(change);
    if (!change.reaches_allocator()) return;
    if (IsSegmentWithAddress(block)) {
      if (change.kind == Change::kFailed) return;
      change.kind == Change::kAdded ? segments_.Add(block) : segments_.Remove(block);
    } else if (!IsInUse(block.role)) {
      return;
    }
    const DeviceSample sample = change.account.footprint.latest().value_or(DeviceSample{});
    entries_.push_back(
        {change.kind, block, change.event.time_us, !segments_.Covers(block),
         sample.capacity_bytes - std::min(sample.capacity_bytes, sample.used_bytes)});
    if (++changes_ > kMostChanges) entries_.pop_front();
  }

  const LiveSet& live() const { return live_; }
  const std::deque<Entry>& entries() const { return entries_; }
  uint64_t changes() const { return changes_; }

 private:
  LiveSet live_;
  SegmentMap segments_;  // Without their blocks.
  std::deque<Entry> entries_;
  uint64_t changes_ = 0;
};

class SnapshotWriter {
 public:
  SnapshotWriter(const ExportJob& job, const ProcessDevice& device)
      : job_(job),
        replay_(device.replay()),
        device_(std::max<int>(device.device.index, 0)),
        out_(job.write) {}

  void Write(const RecentChanges& recent) {
    std::vector<Block> blocks = recent.live().Blocks();
    const SegmentMap map(blocks);
    std::erase_if(blocks,
                  [&map](const Block& block) { return !IsInUse(block.role) || map.Holds(block); });
    std::stable_sort(blocks.begin(), blocks.end(),
                     [](const Block& a, const Block& b) { return a.address < b.address; });
    out_.Dict();
    SetList("segments", [&] {
      for (const auto& [address, segment] : map.segments()) AppendSegment(segment);
      for (const Block& loose : blocks)
        AppendSegment({loose, loose.bytes, {{loose.address, loose}}});
    });
    SetList("device_traces", [&] {
      for (uint64_t device = 0; device <= device_; ++device) {
        out_.List();
        if (device == device_) {
          for (const Entry& entry : recent.entries()) AppendEntries(entry);
        }
        out_.Append();
      }
    });
    out_.Stop();
  }

 private:
  template <typename Function>
  void SetList(const std::string& key, Function append) {
    out_.Push(key);
    out_.List();
    append();
    out_.Set();
  }

  // `block` is null for a gap, which has no frames.
  void SetFrames(const Block* block) {
    out_.Push("frames");
    if (block == nullptr) {
      out_.Shared(no_frames_, [this] { out_.List(); });
    } else {
      out_.Shared(frames_[KeyOf(job_.frames_by()).ids(*block)],
                  [this, block] { PushFrames(*block); });
    }
    out_.Set();
  }

  void PushFrames(const Block& block) {
    out_.List();
    for (const WholeFrame& frame :
         GroupFrames(block, replay_, job_.analysis.selection.user_code, job_.frames_by())) {
      out_.Dict();
      out_.Set("filename", Printable(frame.has_line() ? frame.symbol.file : frame.module));
      out_.Set("line", frame.symbol.line);
      out_.Set("name", FrameName(frame));
      out_.Append();
    }
  }

  void AppendPart(uint64_t address, uint64_t bytes, const Block* block) {
    out_.Dict();
    out_.Set("address", address);
    out_.Set("size", bytes);
    out_.Set("requested_size", block != nullptr ? std::min(block->requested_bytes, bytes) : 0);
    out_.Set("state", block != nullptr ? "active_allocated" : "inactive");
    SetFrames(block);
    out_.Append();
  }

  void AppendSegment(const Segment& segment) {
    const Block& whole = segment.whole;
    out_.Dict();
    SetList("blocks",
            [&] { segment.ForEachPart(std::bind_front(&SnapshotWriter::AppendPart, this)); });
    out_.Set("device", device_);
    out_.Set("address", whole.address);
    out_.Set("total_size", whole.bytes);
    out_.Set("allocated_size", segment.used_bytes);
    out_.Set("active_size", segment.used_bytes);
    out_.Set("stream", whole.stream);
    out_.Set("segment_type", IsInSmallPool(whole, true) ? "small" : "large");
    out_.Push("segment_pool_id");
    out_.Push(uint64_t{0});
    out_.Push(uint64_t{0});
    out_.Pair();
    out_.Set();
    SetFrames(&whole);
    out_.Append();
  }

  void AppendEntries(const Entry& entry) {
    const bool has_segment = entry.is_loose || !IsInUse(entry.block.role);
    if (entry.kind == Change::kFailed) return AppendEntry("oom", entry);
    if (entry.kind == Change::kAdded) {
      if (has_segment) AppendEntry("segment_alloc", entry);
      if (IsInUse(entry.block.role)) AppendEntry("alloc", entry);
      return;
    }
    if (IsInUse(entry.block.role)) {
      AppendEntry("free_requested", entry);
      AppendEntry("free_completed", entry);
    }
    if (has_segment) AppendEntry("segment_free", entry);
  }

  void AppendEntry(const char* action, const Entry& entry) {
    const bool failed = entry.kind == Change::kFailed;
    out_.Dict();
    out_.Set("action", action);
    out_.Set(failed ? "device_free" : "addr", failed ? entry.device_free : entry.block.address);
    out_.Set("size", entry.block.bytes);
    out_.Set("stream", entry.block.stream);
    out_.Set("time_us", static_cast<uint64_t>(replay_.process().start_unix_us) + entry.time_us);
    out_.Set("user_metadata", FormatContents(entry.block, replay_));
    SetFrames(&entry.block);
    out_.Append();
  }

  const ExportJob& job_;
  const Replay& replay_;
  uint64_t device_;
  Pickle out_;
  std::map<GroupIds, uint32_t> frames_;  // The pickle's memos.
  uint32_t no_frames_ = 0;
};

}  // namespace

void ExportTorch(const ExportJob& job) {
  const Moment moment = job.moment.value_or(Moment());
  const std::optional<ProcessDevice> device =
      moment.kind == Moment::kOutOfMemory ? FirstOutOfMemory(job.analysis) : Heaviest(job.analysis);
  if (!device) throw Error("{} has no allocation to export", job.analysis.folder.native());
  MomentCutoff cutoff(moment, *device->process, device->device, device->layer);
  RecentChanges recent;
  ReplayAgain(job.analysis, *device->process, [&](const Change& change) {
    if (cutoff.Admits(change)) recent.Add(change);
  });
  SnapshotWriter(job, *device).Write(recent);
  if (recent.changes() > kMostChanges) {
    spdlog::warn("the snapshot has the last {} of {} changes; --at picks an earlier moment",
                 FormatCount(kMostChanges), FormatCount(recent.changes()));
  }
}

}  // namespace vramtrace

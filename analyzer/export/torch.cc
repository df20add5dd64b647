// A snapshot of one device, as torch.cuda.memory._dump_snapshot() writes them.
#include <spdlog/spdlog.h>

#include <deque>

#include "base/error.h"
#include "export/export.h"
#include "export/pickle.h"
#include "replay/live_set.h"
#include "views/layout.h"
#include "views/ranks.h"
#include "views/snapshot.h"
#include "views/text.h"
#include "views/whole_stack.h"

namespace vramtrace {
namespace {

// The viewer holds every entry in the browser's memory.
constexpr size_t kMostChanges = 100'000;
constexpr uint64_t kSmallSegmentBytes = 2 << 20;

struct Entry {
  Change::Kind kind;
  Block block;
  uint64_t time_us;
  bool is_loose;  // The viewer wants each block in a segment, so this gets one of its own.
  uint64_t device_free;
};

// The latest changes, up to a moment.
class History {
 public:
  void Add(const Change& change) {
    const Block& block = change.block;
    live_.OnChange(change);
    if (!change.reaches_allocator()) return;
    if (IsSegmentWithAddress(block)) {
      if (change.kind == Change::kFailed) return;
      segments_.erase(block.address);
      if (change.kind == Change::kAdded) segments_[block.address] = block.bytes;
    } else if (!IsInUse(block.role)) {
      return;
    }
    const DeviceSample sample = change.account.footprint.latest().value_or(DeviceSample{});
    entries_.push_back(
        {change.kind, block, change.event.time_us, IsLoose(block),
         sample.capacity_bytes - std::min(sample.capacity_bytes, sample.used_bytes)});
    if (++changes_ > kMostChanges) entries_.pop_front();
  }

  const LiveSet& live() const { return live_; }
  const std::deque<Entry>& entries() const { return entries_; }
  uint64_t changes() const { return changes_; }

 private:
  bool IsLoose(const Block& block) const {
    auto segment = segments_.upper_bound(block.address);
    if (segment == segments_.begin()) return true;
    --segment;
    return !LiesIn(block, segment->first, segment->second);
  }

  LiveSet live_;
  std::map<uint64_t, uint64_t> segments_;  // Sizes by address.
  std::deque<Entry> entries_;
  uint64_t changes_ = 0;
};

class SnapshotWriter {
 public:
  SnapshotWriter(const ExportJob& job, const Contender& subject)
      : user_code_(job.analysis.selection.user_code),
        replay_(*subject.process->replay),
        device_(std::max<int>(subject.device.index, 0)),
        out_(job.write) {}

  void Write(const History& history) {
    const std::vector<Block> blocks = history.live().Blocks();
    const Layout layout(blocks);
    out_.Dict();
    SetList("segments", [&] {
      for (const Layout::Segment& segment : layout.segments) AppendSegment(segment);
      for (const Block* block : layout.loose) AppendSegment({block, {block}});
    });
    SetList("device_traces", [&] {
      for (uint64_t device = 0; device <= device_; ++device) {
        out_.List();
        if (device == device_) {
          for (const Entry& entry : history.entries()) AppendEntries(entry);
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

  void SetFrames(const Block& block) {
    out_.Push("frames");
    out_.Shared(stacks_[StackIdOf(block)], [&] {
      out_.List();
      for (const WholeFrame& frame : WholeStack(block, replay_.catalog(), user_code_)) {
        out_.Dict();
        out_.Set("filename", Printable(frame.has_line() ? frame.symbol.file : frame.module));
        out_.Set("line", frame.symbol.line);
        out_.Set("name", frame.Name());
        out_.Append();
      }
    });
    out_.Set();
  }

  // `block` is null for a gap.
  void AppendBlock(uint64_t address, uint64_t bytes, const Block* block) {
    out_.Dict();
    out_.Set("address", address);
    out_.Set("size", bytes);
    out_.Set("requested_size", block != nullptr ? std::min(block->own_bytes, bytes) : 0);
    out_.Set("state", block != nullptr ? "active_allocated" : "inactive");
    SetFrames(block != nullptr ? *block : Block());
    out_.Append();
  }

  void AppendSegment(const Layout::Segment& segment) {
    const Block& whole = *segment.whole;
    uint64_t used = 0;
    out_.Dict();
    SetList("blocks", [&] {
      uint64_t free_from = whole.address;
      const auto append_gap = [&](uint64_t end) {
        if (end != free_from) AppendBlock(free_from, end - free_from, nullptr);
      };
      for (const Block* block : segment.blocks) {
        append_gap(block->address);
        AppendBlock(block->address, block->bytes, block);
        free_from = block->address + block->bytes;
        used += block->bytes;
      }
      append_gap(whole.address + whole.bytes);
    });
    out_.Set("device", device_);
    out_.Set("address", whole.address);
    out_.Set("total_size", whole.bytes);
    out_.Set("allocated_size", used);
    out_.Set("active_size", used);
    out_.Set("stream", whole.stream);
    out_.Set("segment_type", whole.bytes <= kSmallSegmentBytes ? "small" : "large");
    out_.Push("segment_pool_id");
    out_.Push(uint64_t{0});
    out_.Push(uint64_t{0});
    out_.Pair();
    out_.Set();
    SetFrames(whole);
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
    SetFrames(entry.block);
    out_.Append();
  }

  const UserCode& user_code_;
  const Replay& replay_;
  uint64_t device_;
  Pickle out_;
  std::map<StackId, uint32_t> stacks_;
};

Contender OneThatRanOut(const Analysis& analysis) {
  for (const ProcessAnalysis& process : analysis.processes) {
    for (const auto& [device, account] : process.accounts) {
      if (account->last_out_of_memory) return {&process, device, account, Layer::kInUse};
    }
  }
  throw Error("--at oom: nothing in {} ran out of memory", analysis.folder.native());
}

}  // namespace

void ExportTorch(const ExportJob& job) {
  const Moment moment = job.moment.value_or(Moment());
  const std::optional<Contender> subject =
      moment.kind == Moment::kOutOfMemory ? OneThatRanOut(job.analysis) : Heaviest(job.analysis);
  if (!subject) throw Error("{} has no allocation to export", job.analysis.folder.native());
  Until until(moment, *subject->process, subject->device, subject->layer);
  History history;
  ReplayAgain(job.analysis, *subject->process, [&](const Change& change) {
    if (until.Admits(change)) history.Add(change);
  });
  SnapshotWriter(job, *subject).Write(history);
  if (history.changes() > kMostChanges) {
    spdlog::warn("the snapshot has the last {} of {} changes; --at picks an earlier moment",
                 FormatCount(kMostChanges), FormatCount(history.changes()));
  }
}

}  // namespace vramtrace

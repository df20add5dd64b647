#include "report/segments.h"

#include <fmt/format.h>

#include <algorithm>

#include "views/layout.h"

namespace vramtrace::report {
namespace {

constexpr size_t kMostSegments = 200;
constexpr size_t kMostRuns = 8000;

// A block, or neighbours that are too small to tell apart.
struct BlockRun {
  uint64_t offset;
  uint64_t bytes;
  uint64_t blocks;
  const Block* largest;
};

struct Drawing {
  const Block* whole;
  uint64_t free_bytes;
  uint64_t largest_gap = 0;
  std::vector<BlockRun> runs{};
};

Drawing Draw(const Layout::Segment& segment) {
  const uint64_t too_small = segment.whole->bytes / 500;
  Drawing drawing{segment.whole, segment.whole->bytes};
  uint64_t free_from = 0;
  for (const Block* block : segment.blocks) {
    const uint64_t offset = block->address - segment.whole->address;
    const uint64_t gap = offset - free_from;
    drawing.largest_gap = std::max(drawing.largest_gap, gap);
    drawing.free_bytes -= block->bytes;
    free_from = offset + block->bytes;
    BlockRun* run = drawing.runs.empty() ? nullptr : &drawing.runs.back();
    if (run == nullptr || std::max({gap, run->bytes, block->bytes}) > too_small) {
      drawing.runs.push_back({offset, block->bytes, 1, block});
      continue;
    }
    run->bytes = free_from - run->offset;
    ++run->blocks;
    if (block->bytes > run->largest->bytes) run->largest = block;
  }
  drawing.largest_gap = std::max(drawing.largest_gap, segment.whole->bytes - free_from);
  return drawing;
}

}  // namespace

Json Segments(const std::vector<Block>& blocks, const Subject& subject, Tables& tables) {
  const Replay& replay = *subject.process->replay;
  const Layout layout(blocks);
  std::vector<Drawing> drawings;
  uint64_t bytes = 0;
  uint64_t free_bytes = 0;
  uint64_t largest_gap = 0;
  for (const Layout::Segment& segment : layout.segments) {
    const Drawing& drawing = drawings.emplace_back(Draw(segment));
    bytes += segment.whole->bytes;
    free_bytes += drawing.free_bytes;
    largest_gap = std::max(largest_gap, drawing.largest_gap);
  }
  std::stable_sort(drawings.begin(), drawings.end(),
                   [](const Drawing& a, const Drawing& b) { return a.free_bytes > b.free_bytes; });
  Json shown = Json::array();
  size_t runs_shown = 0;
  for (const Drawing& drawing : drawings) {
    if (shown.size() == kMostSegments || runs_shown > subject.Share(kMostRuns)) break;
    runs_shown += drawing.runs.size();
    Json runs = Json::array();
    for (const BlockRun& run : drawing.runs) {
      runs.push_back({run.offset, run.bytes, run.blocks, tables.KindIndex(*run.largest, replay)});
    }
    shown.push_back({{"address", fmt::format("{:#x}", drawing.whole->address)},
                     {"bytes", drawing.whole->bytes},
                     {"free", drawing.free_bytes},
                     {"runs", std::move(runs)}});
  }
  return {{"count", drawings.size()},
          {"bytes", bytes},
          {"free", free_bytes},
          {"largest_gap", largest_gap},
          {"mapped", layout.mapped_bytes},
          {"shown", std::move(shown)}};
}

}  // namespace vramtrace::report

#include "views/live.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "views/notes.h"
#include "views/out_of_memory.h"
#include "views/text.h"

namespace vramtrace {
namespace {

constexpr size_t kRowsShown = 24;
constexpr size_t kStacksShown = 3;
constexpr size_t kDevicesShown = 4;

std::vector<int64_t> ContiguousStrides(const Shape& shape) {
  std::vector<int64_t> strides(shape.sizes.size());
  uint64_t stride = 1;
  for (size_t i = strides.size(); i-- > 0;) {
    strides[i] = static_cast<int64_t>(stride);
    stride *= static_cast<uint64_t>(std::max<int64_t>(shape.sizes[i], 1));
  }
  return strides;
}

std::string FormatLayout(const Shape* shape) {
  if (shape == nullptr) return {};
  if (IsContiguous(*shape)) return "contiguous";
  return fmt::format("strides ({})", fmt::join(shape->strides, ", "));
}

std::string FormatOperator(const Block& block, const Replay& replay) {
  const PythonFrames stack = replay.catalog().PythonStack(block.python_stack);
  std::string text = stack.operator_name;
  if (!stack.node.empty()) text += (text.empty() ? "" : " in ") + stack.node;
  if (const std::optional<Site> forward = replay.sites().ForwardLine(stack)) {
    text += " for " + FormatPlace(*forward, replay.process());
  }
  return Printable(text);
}

std::string FormatBlocks(const Snapshot& snapshot, Layer layer, size_t limit) {
  const Replay& replay = *snapshot.process->replay;
  std::vector<std::vector<std::string>> rows = {
      {"bytes", "age", "item", "what", "layout", "address", "operator", "line"}};
  size_t left_out = 0;
  for (const Block& block : snapshot.blocks) {
    if (!block.In(layer)) continue;
    if (rows.size() > limit) {
      ++left_out;
      continue;
    }
    const Shape* shape = replay.catalog().FindShape(block.shape);
    const Site& site = replay.sites()[block.site];
    rows.push_back({FormatBytes(block.bytes), FormatDuration(snapshot.AgeOf(block)),
                    shape != nullptr ? FormatBytes(shape->item_bytes) : "",
                    FormatContents(block, replay), FormatLayout(shape),
                    fmt::format("{:#x}", block.address), FormatOperator(block, replay),
                    FormatPlace(site, replay.process()), Printable(site.source)});
  }
  DropEmptyColumns(rows);
  return FormatTable(rows, 2) + FormatLeftOut(left_out, "block");
}

std::pair<uint64_t, uint64_t> BytesAndBlocks(const Snapshot& snapshot, Layer layer) {
  std::pair<uint64_t, uint64_t> sums;
  for (const Block& block : snapshot.blocks) {
    if (block.In(layer)) sums = {sums.first + block.bytes, sums.second + 1};
  }
  return sums;
}

}  // namespace

std::vector<int64_t> StridesOf(const Shape& shape) {
  return shape.strides.size() == shape.sizes.size() ? shape.strides : ContiguousStrides(shape);
}

// As PyTorch has it: the stride of a dimension of one does not matter, nor any of an empty tensor.
bool IsContiguous(const Shape& shape) {
  const std::vector<int64_t> strides = StridesOf(shape);
  const std::vector<int64_t> wanted = ContiguousStrides(shape);
  if (std::find(shape.sizes.begin(), shape.sizes.end(), 0) != shape.sizes.end()) return true;
  for (size_t i = 0; i < strides.size(); ++i) {
    if (shape.sizes[i] != 1 && strides[i] != wanted[i]) return false;
  }
  return true;
}

std::vector<Snapshot> TakeSnapshots(const Analysis& analysis, const Moment& moment,
                                    bool with_helpers) {
  std::vector<Snapshot> all;
  for (const ProcessAnalysis& process : analysis.processes) {
    if (process.is_helper && !with_helpers && moment.kind != Moment::kOutOfMemory) continue;
    for (Snapshot& snapshot : TakeSnapshots(analysis, process, moment))
      all.push_back(std::move(snapshot));
  }
  if (all.empty() && moment.kind == Moment::kOutOfMemory) {
    throw Error("--at oom: nothing in {} ran out of memory", analysis.folder.native());
  }
  return all;
}

std::string FormatLive(const Analysis& analysis, const LiveOptions& options) {
  const Layer layer = analysis.selection.layer;
  const bool ran_out = options.moment.kind == Moment::kOutOfMemory;
  std::vector<Snapshot> snapshots = TakeSnapshots(analysis, options.moment, false);
  std::erase_if(snapshots, [&](const Snapshot& snapshot) {
    return !ran_out && BytesAndBlocks(snapshot, layer).second == 0;
  });
  const auto weight = [layer](const Snapshot& snapshot) {
    return std::pair(snapshot.device.is_gpu(), BytesAndBlocks(snapshot, layer).first);
  };
  std::stable_sort(
      snapshots.begin(), snapshots.end(),
      [&weight](const Snapshot& a, const Snapshot& b) { return weight(a) > weight(b); });

  const size_t shown = options.all ? snapshots.size() : std::min(snapshots.size(), kDevicesShown);
  size_t limit = options.by == GroupBy::kStack ? kStacksShown : kRowsShown / (ran_out ? 3 : 1);
  limit = options.all ? SIZE_MAX : std::max<size_t>(limit / std::max<size_t>(shown, 1), 1);
  std::string text = snapshots.empty() ? "nothing is live " + options.moment.Describe() + '\n' : "";
  for (size_t i = 0; i < shown; ++i) {
    const Snapshot& snapshot = snapshots[i];
    const auto [bytes, blocks] = BytesAndBlocks(snapshot, layer);
    if (i > 0) text += '\n';
    if (ran_out) text += FormatOutOfMemory(OutOfMemory(snapshot), limit) + '\n';
    text += fmt::format("{} ({})  {} in {} {}\n", snapshot.device.Name(),
                        ProcessLabel(*snapshot.process), FormatBytes(bytes),
                        FormatCount(blocks, "block"), options.moment.Describe());
    if (blocks == 0) continue;
    text += options.by ? FormatGroups(snapshot, layer, *options.by, limit)
                       : FormatBlocks(snapshot, layer, limit);
  }
  return text + FormatLeftOut(snapshots.size() - shown, "device") + FormatNotes(analysis);
}

}  // namespace vramtrace

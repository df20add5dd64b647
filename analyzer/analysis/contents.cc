#include "analysis/contents.h"

#include <algorithm>
#include <map>

#include "analysis/groups.h"
#include "analysis/whole_stack.h"

namespace vramtrace {
namespace {

constexpr size_t kMostStacksSplit = 512;

Contents::When WhenOf(const Labels& labels, const CategoryBytes& bytes,
                      const ProcessAnalysis& process) {
  const std::deque<Loop>& loops = process.first_pass->loops().loops();
  const bool trains = std::any_of(loops.begin(), loops.end(),
                                  [](const Loop& loop) { return loop.phase == Phase::kBackward; });
  switch (labels.phase) {
    case Phase::kSetUp:
      return Contents::kLoading;
    case Phase::kForward:
      return trains && (labels.is_evaluating ||
                        bytes[static_cast<size_t>(Category::kActivations)] == 0)
                 ? Contents::kEvaluation
                 : Contents::kForward;
    case Phase::kGenerate:
      return Contents::kGenerating;
    case Phase::kBackward:
      return Contents::kBackward;
    case Phase::kOptimizer:
      return Contents::kOptimizer;
    case Phase::kNone:
      break;
  }
  return Contents::kUnknown;
}

// A stack's frames but for its line: its callers, and then the line's callees.
struct SplitStack {
  BlockSum sum;
  std::vector<LinePart> frames;
};

SplitStack FramesOf(const BlockSum& sum, const Replay& replay, const UserCode& user_code) {
  const Site& site = replay.sites()[sum.example.site];
  const std::vector<WholeFrame> stack = WholeStack(sum.example, replay.catalog(), user_code);
  const auto line = std::find_if(stack.begin(), stack.end(), [&site](const WholeFrame& frame) {
    return IsSamePlace(site, frame);
  });
  SplitStack split{sum, {}};
  for (auto frame = line; frame != stack.end(); ++frame) {
    if (frame != line && frame->is_users) split.frames.push_back({{*frame, ""}, true});
  }
  for (auto frame = std::reverse_iterator(line); frame != stack.rend(); ++frame) {
    if (frame->has_line() &&
        frame->symbol.file.find("/torch/nn/modules/module.py") == std::string::npos)
      split.frames.push_back({{*frame, ""}, false});
  }
  return split;
}

}  // namespace

CategoryBytes Contents::ByCategory() const {
  CategoryBytes bytes{};
  for (const Part& part : parts) bytes.at(static_cast<size_t>(part.category)) = part.bytes;
  return bytes;
}

bool Contents::is_known() const {
  uint64_t all = 0;
  uint64_t known = 0;
  for (const Part& part : parts) {
    all += part.bytes;
    if (part.category != Category::kOther && part.category != Category::kWorkspace)
      known += part.bytes;
  }
  return known > all / 4;
}

Contents FindContents(const std::vector<Block>& blocks, const Labels& labels,
                      const ProcessAnalysis& process) {
  const Catalog& catalog = process.replay->catalog();
  std::map<Category, Contents::Part> parts;
  for (const Block& block : blocks) {
    if (!IsInUse(block.role)) continue;
    const Category category = block.labels.category;
    auto entry = parts.find(category);
    if (entry == parts.end())
      entry = parts.emplace(category, Contents::Part{category, 0, ModuleTree(catalog)}).first;
    Contents::Part& part = entry->second;
    part.bytes += block.bytes;
    part.modules.Add(block.labels.member, block.bytes);
    const Member* module = catalog.FindMember(catalog.ModuleOf(block.labels.member));
    const bool is_larger =
        std::pair(block.bytes, part.largest.serial) > std::pair(part.largest.bytes, block.serial);
    if ((module == nullptr || module->parent == 0) && is_larger) part.largest = block;
  }
  Contents contents;
  for (auto& [category, part] : parts) contents.parts.push_back(std::move(part));
  std::stable_sort(contents.parts.begin(), contents.parts.end(),
                   [](const auto& a, const auto& b) { return a.bytes > b.bytes; });
  contents.when = WhenOf(labels, contents.ByCategory(), process);
  return contents;
}

std::vector<Block> BlocksAtPeak(const ProcessAnalysis& process, Device device) {
  const PeakNotes* peaks = process.first_pass->FindPeaks(device);
  std::vector<Block> blocks = peaks != nullptr
                                  ? peaks->in_use.Blocks(process.replay->ledger(), device)
                                  : std::vector<Block>();
  std::erase_if(blocks, [](const Block& block) { return !IsInUse(block.role); });
  return blocks;
}

Contents ContentsAtPeak(const ProcessAnalysis& process, Device device) {
  const PeakNotes* peaks = process.first_pass->FindPeaks(device);
  return FindContents(BlocksAtPeak(process, device),
                      peaks != nullptr ? peaks->in_use.labels() : Labels(), process);
}

std::vector<LinePart> SplitLine(const std::vector<Block>& blocks, SiteId site, const Replay& replay,
                                const UserCode& user_code) {
  BlockSums sums;
  uint64_t all = 0;
  for (const Block& block : blocks) {
    if (block.site != site) continue;
    AddTo(sums, block, GroupBy::kStack);
    all += block.bytes;
  }
  if (sums.size() < 2 || sums.size() > kMostStacksSplit) return {};
  std::vector<SplitStack> stacks;
  for (const auto& [ids, sum] : sums) stacks.push_back(FramesOf(sum, replay, user_code));

  // Goes on with the largest part for as long as that is nearly all.
  for (size_t depth = 0; !stacks.empty(); ++depth) {
    const auto frame_of = [depth](const SplitStack& stack) {
      return depth < stack.frames.size() ? stack.frames[depth] : LinePart();
    };
    std::vector<LinePart> parts;
    for (const SplitStack& stack : stacks) {
      const LinePart frame = frame_of(stack);
      auto part = std::find_if(parts.begin(), parts.end(), [&frame](const LinePart& other) {
        return IsSamePlace(other.frame, frame.frame) &&
               other.frame.has_line() == frame.frame.has_line();
      });
      if (part == parts.end()) part = parts.insert(part, frame);
      part->bytes += stack.sum.bytes;
      part->blocks += stack.sum.blocks;
    }
    std::stable_sort(parts.begin(), parts.end(),
                     [](const LinePart& a, const LinePart& b) { return a.bytes > b.bytes; });
    if (parts.front().bytes < all - all / 20) {
      for (LinePart& part : parts) {
        if (const SourceLine* source =
                replay.catalog().FindSource(part.frame.symbol.file, part.frame.symbol.line))
          part.frame.source = source->text;
      }
      return parts.size() > 1 ? parts : std::vector<LinePart>();
    }
    std::erase_if(stacks, [&](const SplitStack& stack) {
      return depth >= stack.frames.size() ||
             !IsSamePlace(frame_of(stack).frame, parts.front().frame);
    });
  }
  return {};
}

}  // namespace vramtrace

#include "analysis/telling_frame.h"

#include <algorithm>
#include <set>

namespace vramtrace {
namespace {

// A line that starts a whole trainer has thousands, and reading each takes time.
constexpr size_t kMostHealthyStacks = 256;

// The index of the first of `ours` that `theirs` lacks, or their number.
size_t FirstDifference(const std::vector<StackEntry>& ours, const std::vector<StackEntry>& theirs) {
  return static_cast<size_t>(
      std::mismatch(ours.begin(), ours.end(), theirs.begin(), theirs.end(), IsSamePlace).first -
      ours.begin());
}

}  // namespace

TellingFrames::TellingFrames(const Replay& replay, const UserCode& user_code,
                             const StackHistories& histories, const std::vector<Suspect>& suspects)
    : replay_(replay), user_code_(user_code) {
  std::set<const StackHistory*> leaking;
  for (const Suspect& suspect : suspects) leaking.insert(suspect.stack);
  for (const StackHistory& stack : histories.all()) {
    if (!leaking.contains(&stack)) healthy_[stack.example.site].push_back(&stack);
  }
}

TellingFrames::Frames TellingFrames::FramesOf(const Block& block) const {
  const std::vector<WholeFrame> stack = WholeStack(block, replay_.catalog(), user_code_);
  const Site& site = replay_.sites()[block.site];
  const auto line = std::find_if(stack.begin(), stack.end(), [&site](const WholeFrame& frame) {
    return IsSamePlace(site, frame);
  });
  Frames frames;
  if (line == stack.end()) return frames;
  std::copy_if(line + 1, stack.end(), std::back_inserter(frames.callers),
               [](const WholeFrame& frame) { return frame.is_users; });
  std::copy_if(std::reverse_iterator(line), stack.rend(), std::back_inserter(frames.inner),
               [](const WholeFrame& frame) {
                 return frame.module.empty() && frame.has_line() &&
                        frame.symbol.file.find("/torch/") == std::string::npos;
               });
  return frames;
}

std::optional<TellingFrame> TellingFrames::Of(const StackHistory& stack) {
  const SiteId site = stack.example.site;
  const std::vector<const StackHistory*>& healthy = healthy_[site];
  if (healthy.empty()) return std::nullopt;
  const auto [entry, is_new] = healthy_frames_.try_emplace(site);
  auto& others = entry->second;
  for (size_t i = 0; is_new && i < healthy.size(); i += 1 + healthy.size() / kMostHealthyStacks)
    others.push_back(FramesOf(healthy[i]->example));

  // The frame that rules out the last of the others.
  const Frames ours = FramesOf(stack.example);
  const auto last_to_differ = [&](std::vector<StackEntry> Frames::* part) -> const StackEntry* {
    const StackEntry* last = nullptr;
    for (const Frames& other : others) {
      const size_t index = FirstDifference(ours.*part, other.*part);
      if (index < (ours.*part).size() && (last == nullptr || last < &(ours.*part)[index]))
        last = &(ours.*part)[index];
    }
    return last;
  };
  const StackEntry* caller = last_to_differ(&Frames::callers);
  const StackEntry* frame = caller != nullptr ? caller : last_to_differ(&Frames::inner);
  if (frame == nullptr) return std::nullopt;
  const SourceLine* source = replay_.catalog().FindSource(frame->symbol.file, frame->symbol.line);
  return TellingFrame{{*frame, source != nullptr ? source->text : ""}, caller != nullptr};
}

}  // namespace vramtrace

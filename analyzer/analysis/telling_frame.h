// Which frame tells the blocks that leak from the others of their line?
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/suspects.h"
#include "analysis/whole_stack.h"

namespace vramtrace {

struct TellingFrame {
  Site site;
  bool is_caller = false;  // If not, it is inside the line, in a library.
};

class TellingFrames {
 public:
  TellingFrames(const Replay& replay, const UserCode& user_code, const StackHistories& histories,
                const std::vector<Suspect>& suspects);

  // Empty if the line has no other blocks, or they have the same frames.
  std::optional<TellingFrame> Of(const StackHistory& stack);

 private:
  // A stack's frames, each list beginning next to its line.
  struct Frames {
    std::vector<StackEntry> callers;  // The user's alone.
    std::vector<StackEntry> inner;    // Without PyTorch's, which every model has.
  };

  Frames FramesOf(const Block& block) const;

  const Replay& replay_;
  const UserCode& user_code_;
  std::map<SiteId, std::vector<const StackHistory*>> healthy_;
  std::map<SiteId, std::vector<Frames>> healthy_frames_;
};

}  // namespace vramtrace

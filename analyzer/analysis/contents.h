// What is in a device's memory at one moment: by category, and by module within each.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/module_tree.h"
#include "analysis/process_device.h"

namespace vramtrace {

using CategoryBytes = std::array<uint64_t, kCategories>;

struct Contents {
  // The phase in which the moment came.
  enum When { kUnknown, kLoading, kForward, kEvaluation, kGenerating, kBackward, kOptimizer };

  struct Part {
    Category category;
    uint64_t bytes = 0;
    ModuleTree modules;
    Block largest = {};  // Of its blocks that belong to no module, or to a model itself.
  };

  CategoryBytes ByCategory() const;
  // Whether enough of it has a category for that to be worth showing.
  bool is_known() const;

  When when = kUnknown;
  std::vector<Part> parts = {};  // Largest first.
};

// `labels` are those of the allocation that reached the moment.
Contents FindContents(const std::vector<Block>& blocks, const Labels& labels,
                      const ProcessAnalysis& process);

// These two are for the peak of what is in use.
std::vector<Block> BlocksAtPeak(const ProcessAnalysis& process, Device device);
Contents ContentsAtPeak(const ProcessAnalysis& process, Device device);

// The blocks of one line, by the first frame in which their stacks differ.
struct LinePart {
  Site frame;  // It has no line for the blocks whose stacks end before it.
  bool is_caller = false;
  uint64_t bytes = 0;
  uint64_t blocks = 0;
};

// Largest first. Empty if no frame tells them apart.
std::vector<LinePart> SplitLine(const std::vector<Block>& blocks, SiteId site, const Replay& replay,
                                const UserCode& user_code);

}  // namespace vramtrace

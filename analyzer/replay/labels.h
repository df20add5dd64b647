// What a block is for, when it was made, and which part of a model it belongs to.
#pragma once

#include <array>
#include <cstdint>

#include "protocol/records.h"

namespace vramtrace {

using protocol::Category;
using protocol::kCategories;

// What a Python function does as a whole. The loops inside it go over layers, parameters or tokens,
// and are not the program's steps.
enum class Phase : uint8_t { kNone, kSetUp, kForward, kGenerate, kBackward, kOptimizer };

inline bool IsPass(Phase phase) { return phase > Phase::kSetUp; }

// What the latest walk that found a block says of it.
struct Keeping {
  static constexpr uint32_t kOnlyNative = UINT32_MAX;  // A walk of the whole heap did not find it.

  uint32_t path = 0;             // Its last KeeperStep, or 0.
  uint32_t reachable_bytes = 0;  // 0 unless views reach only a small part.

  void Serialize(auto& archive) { archive(path, reachable_bytes); }
};

// A block's stack gives it its first labels. Later events may tell more.
struct Labels {
  Category category = Category::kOther;
  Phase phase = Phase::kNone;   // In which it was allocated.
  bool is_evaluating = false;   // The model that was last called was not in training mode.
  bool is_bulk_update = false;  // An optimizer made it for all parameters at once.
  uint32_t member = 0;          // The module that made it, or the parameter that it is or serves.
  Keeping keeping = {};

  void Serialize(auto& archive) {
    archive(category, phase, is_evaluating, is_bulk_update, member, keeping);
  }
};

}  // namespace vramtrace

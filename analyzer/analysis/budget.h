// Is a run, or its growth over another, within what CI allows?
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "analysis/analysis.h"

namespace vramtrace {

struct Budget {
  std::string typed;  // As the user wrote it.
  uint64_t bytes = 0;
  std::optional<double> percent = {};  // Of the earlier run's peak. It takes the place of `bytes`.
  bool counts_reserved = false;  // It also holds for reserved memory, where much of that is unused.
};

// Why a budget is not met. A run that proves nothing meets none.
struct BudgetFailure {
  enum Kind {
    kOverPeak,
    kOverGrowth,
    kOverReserved,
    kOverReservedGrowth,
    kEmpty,
    kIncomplete,
    kRunFailed,
    kOneRun
  };

  Kind kind;
  const Analysis* run;
  const Analysis* later_run = nullptr;  // For kOneRun.
  Device device = {};
  uint64_t bytes = 0;  // The peak, or its growth.
};

std::optional<BudgetFailure> CheckBudget(const Budget& budget, const Analysis& run);
std::optional<BudgetFailure> CheckBudget(const Budget& budget, const Analysis& before,
                                         const Analysis& after);

}  // namespace vramtrace

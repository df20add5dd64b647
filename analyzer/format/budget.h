// A budget as `--fail-over` takes it, and why it is not met.
#pragma once

#include <optional>
#include <string>

#include "analysis/budget.h"

namespace vramtrace {

enum class BudgetForm { kSize, kSizeOrShare };

// Takes a size such as "100MiB", or perhaps a share such as "5%". Throws for anything else.
Budget ParseBudget(const std::string& text, BudgetForm form);

std::optional<std::string> FormatBudgetFailure(const Budget& budget,
                                               const std::optional<BudgetFailure>& failure);

}  // namespace vramtrace

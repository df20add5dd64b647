#include "format/budget.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>

#include <cmath>
#include <cstdint>

#include "base/error.h"
#include "format/notes.h"
#include "format/text.h"

namespace vramtrace {

Budget ParseBudget(const std::string& text, BudgetForm form) {
  const bool takes_share = form == BudgetForm::kSizeOrShare;
  Budget budget{std::string(absl::StripAsciiWhitespace(text))};
  absl::string_view number = absl::StripPrefix(budget.typed, "+");
  if (const std::optional<uint64_t> bytes = ParseBytes(std::string(number))) {
    budget.bytes = *bytes;
    return budget;
  }
  if (double percent = 0; takes_share && absl::ConsumeSuffix(&number, "%") &&
                          absl::SimpleAtod(number, &percent) && std::isfinite(percent) &&
                          percent >= 0) {
    budget.percent = percent;
    return budget;
  }
  throw Error("--fail-over is '{}', which is not {}", text,
              takes_share ? "a share such as 5% or a size such as 100MiB" : "a size such as 8GiB");
}

std::optional<std::string> FormatBudgetFailure(const Budget& budget,
                                               const std::optional<BudgetFailure>& failure) {
  if (!failure) return std::nullopt;
  const std::string run = Printable(failure->run->name.native());
  constexpr const char* kSo = ", so its peak may have been higher";
  switch (failure->kind) {
    case BudgetFailure::kOverPeak:
      return fmt::format("the peak of {} is over {} on {}", FormatBytes(failure->bytes),
                         Printable(budget.typed), failure->device.Name());
    case BudgetFailure::kOverGrowth:
      return fmt::format("the peak grew by {} on {}, which is over {}", FormatBytes(failure->bytes),
                         failure->device.Name(), Printable(budget.typed));
    case BudgetFailure::kOverReserved:
      return fmt::format("{} was reserved on {}, which is over {}", FormatBytes(failure->bytes),
                         failure->device.Name(), Printable(budget.typed));
    case BudgetFailure::kOverReservedGrowth:
      return fmt::format("reserved memory grew by {} on {}, which is over {}",
                         FormatBytes(failure->bytes), failure->device.Name(),
                         Printable(budget.typed));
    case BudgetFailure::kEmpty:
      return run + " has no allocations, so it proves nothing";
    case BudgetFailure::kIncomplete:
      return run + " is incomplete" + kSo;
    case BudgetFailure::kRunFailed:
      return run + ' ' + FormatRunFailure(failure->run->failure.value_or(RunFailure{})) + kSo;
    case BudgetFailure::kOneRun:
      break;
  }
  return fmt::format("{} and {} are the same run, so nothing was compared", run,
                     Printable(failure->later_run->name.native()));
}

}  // namespace vramtrace

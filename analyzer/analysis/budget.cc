#include "analysis/budget.h"

#include <algorithm>
#include <vector>

#include "analysis/diff.h"
#include "analysis/peaks.h"
#include "analysis/process_device.h"

namespace vramtrace {
namespace {

// A helper may have been killed: a pool ends its idle workers so, and they hold no GPU memory.
bool IsWhole(const Analysis& run) {
  return std::all_of(run.processes.begin(), run.processes.end(),
                     [](const ProcessAnalysis& process) {
                       return process.outcome.complete() ||
                              (process.is_helper && process.outcome.state == Outcome::kKilled);
                     });
}

std::optional<BudgetFailure> WhyItProvesNothing(const Analysis& run) {
  if (!Heaviest(run)) return BudgetFailure{BudgetFailure::kEmpty, &run};
  if (!IsWhole(run)) return BudgetFailure{BudgetFailure::kIncomplete, &run};
  if (run.failure) return BudgetFailure{BudgetFailure::kRunFailed, &run};
  return std::nullopt;
}

}  // namespace

std::optional<BudgetFailure> CheckBudget(const Budget& budget, const Analysis& run) {
  const std::vector<DevicePeak> peaks = DevicePeaks(run);
  if (peaks.empty() || peaks.front().bytes <= budget.bytes) return WhyItProvesNothing(run);
  return BudgetFailure{BudgetFailure::kOverPeak, &run, nullptr, peaks.front().device,
                       peaks.front().bytes};
}

std::optional<BudgetFailure> CheckBudget(const Budget& budget, const Analysis& before,
                                         const Analysis& after) {
  if (AreOneRun(before, after)) return BudgetFailure{BudgetFailure::kOneRun, &before, &after};
  for (const Analysis* run : {&before, &after}) {
    if (const std::optional<BudgetFailure> why = WhyItProvesNothing(*run)) return why;
  }
  const std::vector<DevicePeak> earlier = DevicePeaks(before);
  for (const PeakChange& change : ComparePeaks(before, after)) {
    // How much is pinned at once depends on a data loader's timing, by more than a few percent. So
    // its share is taken of the run's highest peak.
    const bool varies = change.device.kind == DeviceKind::kPinned && !earlier.empty();
    const uint64_t base = varies ? earlier.front().bytes : change.before;
    const bool is_over = budget.percent ? 100 * static_cast<double>(change.growth()) >
                                              *budget.percent * static_cast<double>(base)
                                        : change.growth() > budget.bytes;
    if (is_over)
      return BudgetFailure{BudgetFailure::kOverGrowth, &after, nullptr, change.device,
                           change.growth()};
  }
  return std::nullopt;
}

}  // namespace vramtrace

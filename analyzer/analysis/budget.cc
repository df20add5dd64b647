#include "analysis/budget.h"

#include <algorithm>
#include <vector>

#include "analysis/diff.h"
#include "analysis/peaks.h"
#include "analysis/process_device.h"
#include "analysis/reserved.h"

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

bool IsOver(const Budget& budget, uint64_t growth, uint64_t before) {
  if (!budget.percent) return growth > budget.bytes;
  return 100 * static_cast<double>(growth) > *budget.percent * static_cast<double>(before);
}

}  // namespace

std::optional<BudgetFailure> CheckBudget(const Budget& budget, const Analysis& run) {
  const std::vector<DevicePeak> peaks = DevicePeaks(run);
  if (!peaks.empty() && peaks.front().bytes > budget.bytes)
    return BudgetFailure{BudgetFailure::kOverPeak, &run, nullptr, peaks.front().device,
                         peaks.front().bytes};
  for (const DevicePeak& peak : peaks) {
    if (budget.counts_reserved && peak.device.is_gpu() && peak.reserved_bytes > budget.bytes &&
        IsMuchUnused(peak.reserved_bytes, peak.bytes))
      return BudgetFailure{BudgetFailure::kOverReserved, &run, nullptr, peak.device,
                           peak.reserved_bytes};
  }
  return WhyItProvesNothing(run);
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
    if (IsOver(budget, change.growth(), varies ? earlier.front().bytes : change.before))
      return BudgetFailure{BudgetFailure::kOverGrowth, &after, nullptr, change.device,
                           change.growth()};
    if (budget.counts_reserved && IsOver(budget, change.reserved_growth(), change.reserved_before))
      return BudgetFailure{BudgetFailure::kOverReservedGrowth, &after, nullptr, change.device,
                           change.reserved_growth()};
  }
  return std::nullopt;
}

}  // namespace vramtrace

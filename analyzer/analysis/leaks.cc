#include "analysis/leaks.h"

#include <algorithm>

#include "analysis/second_pass.h"

namespace vramtrace {
namespace {

// Less than this is within what rings and allocators add to a healthy process as it warms up.
constexpr uint64_t kLeastHostGrowth = 16 << 20;

struct Suspect {
  Device device;
  LineTotals at_end;
};

// Only a line that reached its highest well into the loop can have grown through it.
std::vector<Suspect> Suspects(const ProcessAnalysis& process, const Loop& loop) {
  const uint64_t early_us = loop.first_us + (loop.last_us - loop.first_us) / 4;
  std::vector<Suspect> suspects;
  for (const auto& [device, account] : process.accounts) {
    for (const LineTotals& line : (*account)[Layer::kInUse].Lines()) {
      if (line.high_us >= early_us) suspects.push_back({device, line});
    }
  }
  return suspects;
}

StepHoldings FollowThroughSteps(const Analysis& analysis, const ProcessAnalysis& process,
                                const Loop& loop) {
  if (const StepHoldings* known = process.first_pass->loops().HoldingsIn(loop)) return *known;
  StepHoldings holdings(loop);
  ReplayAgain(analysis, process, [&holdings](const Change& change) {
    if (change.line != nullptr) holdings.Add(UsageDelta::Of(change));
  });
  return holdings;
}

std::vector<Leak> Growing(const Analysis& analysis, const ProcessAnalysis& process,
                          const Loop& loop) {
  // A loop that only allocates, and that the program goes on from, fills a list of buffers.
  if (!loop.frees && !loop.runs_to_end) return {};
  const std::vector<Suspect> suspects = Suspects(process, loop);
  if (suspects.empty()) return {};
  const StepHoldings holdings = FollowThroughSteps(analysis, process, loop);
  std::vector<Leak> leaks;
  for (const Suspect& suspect : suspects) {
    const Growth growth = holdings.GrowthOf(suspect.at_end);
    if (!growth.BytesPerStep() || !growth.IsSteady()) continue;
    const LineTotals& end = suspect.at_end;
    // If a function freed the blocks as it returned, give what the line held in the last step.
    const bool kept = end.live_bytes >= growth.last_bytes();
    leaks.push_back({suspect.device, end.site, kept ? end.live_blocks : growth.last_blocks(),
                     kept ? end.live_bytes : growth.last_bytes(), growth.BytesPerStep(),
                     end.largest_shape});
  }
  return leaks;
}

// Only for a native program that exited. Python frees in its teardown, which is not replayed, and a
// program that was killed had no chance to free.
void AddUnfreed(const ProcessAnalysis& process, std::vector<Leak>& leaks) {
  if (process.replay->sites().saw_python() || process.outcome.state != Outcome::kExited) return;
  const std::vector<Leak> growing = leaks;
  for (const auto& [device, account] : process.accounts) {
    for (const LineTotals& line : (*account)[Layer::kInUse].Lines()) {
      const auto is_line = [&line, on = device](const Leak& leak) {
        return leak.device == on && leak.site == line.site;
      };
      if (line.live_bytes > 0 && std::none_of(growing.begin(), growing.end(), is_line)) {
        leaks.push_back({device, line.site, line.live_blocks, line.live_bytes, std::nullopt,
                         line.largest_shape});
      }
    }
  }
}

// The host is sampled by the clock, so the steps are taken to be equally long.
std::optional<uint64_t> HostGrowth(const ProcessAnalysis& process, const Loop& loop) {
  constexpr uint64_t kSlices = 1000;
  if (loop.last_us <= loop.first_us) return std::nullopt;
  const auto duration = static_cast<double>(loop.last_us - loop.first_us);
  Growth growth(kSlices);
  for (const HostSample& sample : process.replay->host_samples()) {
    if (sample.time_us < loop.first_us || sample.time_us > loop.last_us) continue;
    growth.Add(static_cast<uint64_t>(static_cast<double>(sample.time_us - loop.first_us) /
                                     duration * kSlices),
               sample.resident_bytes);
  }
  const uint64_t in_all = growth.BytesPerStep().value_or(0) * kSlices;
  if (in_all < kLeastHostGrowth) return std::nullopt;
  return std::max<uint64_t>(in_all / (loop.steps - 1), 1);
}

}  // namespace

Leaks FindLeaks(const Analysis& analysis, const ProcessAnalysis& process) {
  Leaks leaks{
      &process, process.first_pass->loops().steps().MainLoop(process.replay->catalog()), {}, {}};
  if (leaks.loop) {
    leaks.lines = Growing(analysis, process, *leaks.loop);
    leaks.host_bytes_per_step = HostGrowth(process, *leaks.loop);
  }
  AddUnfreed(process, leaks.lines);
  std::stable_sort(leaks.lines.begin(), leaks.lines.end(),
                   [](const Leak& a, const Leak& b) { return a.severity() > b.severity(); });
  return leaks;
}

std::vector<Leaks> FindLeaks(const Analysis& analysis) {
  std::vector<Leaks> all;
  for (const ProcessAnalysis& process : analysis.processes) {
    if (!process.is_helper && process.info().pid != 0) all.push_back(FindLeaks(analysis, process));
  }
  const auto worst = [](const Leaks& leaks) {
    return std::tuple(
        leaks.lines.empty() ? std::nullopt : std::optional(leaks.lines.front().severity()),
        leaks.host_bytes_per_step, leaks.process->used_gpu());
  };
  std::stable_sort(all.begin(), all.end(),
                   [&worst](const Leaks& a, const Leaks& b) { return worst(a) > worst(b); });
  return all;
}

}  // namespace vramtrace

#include "analysis/host_growth.h"

#include <algorithm>
#include <array>

namespace vramtrace {
namespace {

// Less than this is within what rings and allocators add to a healthy process.
constexpr uint64_t kLeastHostGrowth = 16 << 20;
// Kernels load, and the heap finds its size, for the first dozen steps or so.
constexpr uint64_t kFewestHostSteps = 20;
constexpr size_t kHostParts = 4;

// The time is cut in parts, and the least that is held must rise from each to the next, with no
// sign of slowing. That ignores whatever comes and goes. Returns the gain over all of the time.
std::optional<uint64_t> SteadyGain(const std::vector<HostSample>& samples, Span time_us) {
  if (time_us.length() == 0) return std::nullopt;
  std::array<uint64_t, kHostParts> lowest{};
  lowest.fill(UINT64_MAX);
  const double part_us = static_cast<double>(time_us.length()) / kHostParts;
  for (const HostSample& sample : samples) {
    if (sample.time_us < time_us.first || sample.time_us >= time_us.last) continue;
    const auto part =
        static_cast<size_t>(static_cast<double>(sample.time_us - time_us.first) / part_us);
    uint64_t& least = lowest.at(std::min(part, kHostParts - 1));
    least = std::min(least, sample.resident_bytes);
  }
  if (lowest.back() == UINT64_MAX ||
      std::adjacent_find(lowest.begin(), lowest.end(), std::greater_equal<>()) != lowest.end())
    return std::nullopt;
  const uint64_t mean_rise = (lowest.back() - lowest.front()) / (kHostParts - 1);
  for (size_t part = 1; part < kHostParts; ++part) {
    if (lowest.at(part) - lowest.at(part - 1) < mean_rise / 2) return std::nullopt;
  }
  if (mean_rise < kLeastHostGrowth / kHostParts) return std::nullopt;
  return mean_rise * kHostParts;
}

}  // namespace

// The first fifth of the steps is warm-up. Growth that starts late shows in the last two.
std::optional<HostGrowth> FindHostGrowth(const std::vector<HostSample>& samples, const Loop& loop,
                                         const LoopTracker& tracker) {
  const uint64_t steps = loop.turns.count();
  const auto time_of = [&](uint64_t step) { return tracker.TimeOf(loop.turns.StartOf(step)); };
  for (const uint64_t first : {steps / 5 + 1, 3 * steps / 5 + 1}) {
    if (first >= steps) break;
    if (const std::optional<uint64_t> gain = SteadyGain(samples, {time_of(first), time_of(steps)}))
      return HostGrowth{std::max<uint64_t>(*gain / (steps - first), 1),
                        5 * (steps - first + 1) >= 4 * kFewestHostSteps};
  }
  return std::nullopt;
}

}  // namespace vramtrace

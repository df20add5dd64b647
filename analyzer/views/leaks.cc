#include "views/leaks.h"

#include <fmt/format.h>

#include <algorithm>

#include "replay/growth.h"
#include "views/moment.h"
#include "views/notes.h"
#include "views/text.h"

namespace vramtrace {
namespace {

constexpr size_t kLeaksShown = 8;
constexpr size_t kProcessesShown = 2;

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

class Follower : public LedgerObserver {
 public:
  // A running process may have added movements since the first replay.
  Follower(const Loop& loop, uint64_t movements) : holdings_(loop), left_(movements) {}

  void OnChange(const Change& /*change*/) override {}
  bool takes_movements() const override { return true; }
  void OnMovements(std::span<const Movement> movements) override {
    movements = movements.first(std::min<uint64_t>(movements.size(), left_));
    left_ -= movements.size();
    holdings_.Add(movements);
  }

  StepHoldings Take() && { return std::move(holdings_); }

 private:
  StepHoldings holdings_;
  uint64_t left_;
};

StepHoldings FollowThroughSteps(const Analysis& analysis, const ProcessAnalysis& process,
                                const Loop& loop) {
  if (const StepHoldings* known = process.watch->loops().HoldingsIn(loop)) return *known;
  Follower follower(loop, process.watch->loops().steps().changes());
  ReplayAgain(analysis, process, follower);
  return std::move(follower).Take();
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
    // A function that returns frees all that it has hoarded.
    const bool kept = end.live_bytes >= growth.last_bytes();
    leaks.push_back({suspect.device, end.site, kept ? end.live_blocks : growth.last_blocks(),
                     kept ? end.live_bytes : growth.last_bytes(), growth.BytesPerStep(),
                     end.largest_shape});
  }
  return leaks;
}

// Python's teardown frees everything, and a program that was killed had no chance to.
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

// Samples go by the clock, so steps are taken to be equally long.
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

std::string FormatLeakTable(const Leaks& leaks, bool growing, size_t limit) {
  const Replay& replay = *leaks.process->replay;
  std::vector<std::vector<std::string>> rows = {
      {"per step", "held", "blocks", "device", "largest", "line"}};
  size_t left_out = 0;
  for (const Leak& leak : leaks.lines) {
    if (leak.bytes_per_step.has_value() != growing) continue;
    if (rows.size() > limit) {
      ++left_out;
      continue;
    }
    const Site& site = replay.sites()[leak.site];
    rows.push_back({'+' + FormatBytes(leak.bytes_per_step.value_or(0)), FormatBytes(leak.bytes),
                    FormatCount(leak.blocks), leak.device.Name(),
                    FormatShape(replay.catalog().FindShape(leak.shape)),
                    FormatPlace(site, replay.process()), Printable(site.source)});
  }
  if (rows.size() == 1) return {};
  if (!growing) {
    for (auto& row : rows) row.erase(row.begin());
  }
  DropEmptyColumns(rows);
  return FormatTable(rows, growing ? 3 : 2) + FormatLeftOut(left_out, "line");
}

std::string FormatProcessLeaks(const Leaks& leaks, size_t limit) {
  std::string text = FormatGrowth(leaks, limit);
  if (text.empty()) {
    text = leaks.loop
               ? fmt::format("nothing grows over {}\n", FormatCount(leaks.loop->steps, "step"))
               : fmt::format("no loop of {} steps or more was found, so growth cannot be told\n",
                             StepFinder::kFewestSteps);
  }
  const std::string unfreed = FormatLeakTable(leaks, false, limit);
  return unfreed.empty() ? text : text + "\nNEVER FREED\n" + unfreed;
}

}  // namespace

Leaks FindLeaks(const Analysis& analysis, const ProcessAnalysis& process) {
  Leaks leaks{&process, process.watch->loops().steps().MainLoop(process.replay->catalog()), {}, {}};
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

std::string FormatGrowth(const Leaks& leaks, size_t limit) {
  if (!leaks.loop) return {};
  const std::string steps = FormatCount(leaks.loop->steps, "step");
  std::string text = FormatLeakTable(leaks, true, limit);
  if (!text.empty()) {
    text = fmt::format("GROWING over {}\n{}", steps, text);
    if (leaks.process->replay->sites().saw_python()) {
      text += "  These lines make the tensors; look for what keeps them, such as a list.\n";
    }
  }
  if (leaks.host_bytes_per_step) {
    text += fmt::format("GROWING on the host: about +{} of resident memory in each of {}\n",
                        FormatBytes(*leaks.host_bytes_per_step), steps);
  }
  return text;
}

std::string FormatLeaks(const Analysis& analysis, bool all) {
  const std::vector<Leaks> found = FindLeaks(analysis);
  const size_t shown = all ? found.size() : std::min(found.size(), kProcessesShown);
  std::string text;
  for (size_t i = 0; i < shown; ++i) {
    if (found.size() > 1)
      text += fmt::format("{}vramtrace: {}\n", i > 0 ? "\n" : "", ProcessLabel(*found[i].process));
    text += FormatProcessLeaks(found[i], all ? SIZE_MAX : kLeaksShown);
  }
  if (shown < found.size()) {
    text +=
        fmt::format("\n{} more, none worse; --all shows them\n", FormatCount(found.size() - shown));
  }
  return text + FormatNotes(analysis);
}

}  // namespace vramtrace

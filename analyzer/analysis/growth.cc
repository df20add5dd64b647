#include "analysis/growth.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>

namespace vramtrace {
namespace {

// A turn of the loop in which there was a gain.
struct Turn {
  uint64_t number;
  Span gains;
};

using TurnList = std::span<const Turn>;

double Real(uint64_t number) { return static_cast<double>(number); }

std::vector<Turn> TurnsWithGains(const Gains& gains, const Loop& loop) {
  std::vector<Turn> turns;
  for (const uint64_t serial : gains.serials) {
    const uint64_t number = loop.turns.CountAt(serial);
    if (turns.empty() || turns.back().number != number) turns.push_back({number, {serial, serial}});
    turns.back().gains.last = serial;
  }
  return turns;
}

uint64_t LengthOf(TurnList turns) { return turns.back().number - turns.front().number; }
bool IsDense(TurnList turns) { return 10 * turns.size() >= 9 * (LengthOf(turns) + 1); }

// The shortest and the longest way from one turn with a gain to the next.
Span GapsOf(TurnList turns) {
  Span gaps{UINT64_MAX, 0};
  for (size_t i = 1; i < turns.size(); ++i) {
    const uint64_t gap = turns[i].number - turns[i - 1].number;
    gaps = {std::min(gaps.first, gap), std::max(gaps.last, gap)};
  }
  return gaps;
}

// Whether they come in quick succession, with most of the work in the pauses between.
bool AreBunched(const std::vector<Turn>& turns) {
  std::vector<uint64_t> gaps;
  for (size_t i = 1; i < turns.size(); ++i)
    gaps.push_back(turns[i].gains.first - turns[i - 1].gains.first);
  if (gaps.empty()) return true;
  const auto third = gaps.begin() + static_cast<ptrdiff_t>(gaps.size() / 3);
  std::nth_element(gaps.begin(), third, gaps.end());
  return 2 * *third * gaps.size() < turns.back().gains.first - turns.front().gains.first;
}

// Where the program does not say what a step is, the stack's own turns are the best guess: if it
// gains in most of them, or in one of many. A stack that is only reached when it gains is no loop.
bool GrowsWithOwnLoop(const Gains& gains, const Loop& loop, const LoopChooser& loops) {
  const Loop& own = *gains.own;
  if (IsExplicit(loop) || !loops.CanBeSteps(own) || own.turns.count() < kFewestTurns) return false;
  const std::vector<Turn> in_own = TurnsWithGains(gains, own);
  const std::vector<Turn> in_loop = TurnsWithGains(gains, loop);
  // The loop around it has gone on for longer without a gain, as it does once a cache is full.
  if (loop.turns.count() - loop.turns.CountIn(gains.unknown) >
      in_loop.back().number + LengthOf(in_loop) + 1)
    return false;
  if (2 * in_own.size() <= LengthOf(in_own) && !gains.are_sampled)
    return !IsDense(in_loop) && in_own.size() >= 2 * kFewestTurns;
  return 2 * LengthOf(in_own) >= 3 * LengthOf(in_loop) && !AreBunched(in_own);
}

// Joins the turns into bursts that have long and roughly equal pauses between them. Empty if they
// do not come so.
std::vector<Turn> BurstsOf(TurnList turns) {
  const uint64_t longest = GapsOf(turns).last;
  if (longest < 2) return {};
  std::vector<Turn> bursts = {turns.front()};
  uint64_t within = 0;
  for (size_t i = 1; i < turns.size(); ++i) {
    const uint64_t gap = turns[i].number - turns[i - 1].number;
    if (gap >= 2 && 3 * gap >= longest) {
      bursts.push_back(turns[i]);
    } else {
      if (8 * gap > longest) return {};
      within += gap;
      bursts.back() = {turns[i].number, {bursts.back().gains.first, turns[i].gains.last}};
    }
  }
  // One early gain, and growth that starts late, are not two turns of anything.
  const bool are_alike = bursts.size() >= kFewestTurns ||
                         bursts.back().gains.length() / 4 <= bursts.front().gains.length();
  return are_alike && 3 * within <= LengthOf(turns) ? bursts : std::vector<Turn>();
}

// An outer loop shows itself by something that comes with each burst, and not in between. Without
// that, a gain in every nth request is still a gain of the loop over requests.
bool HaveOuterLoop(const std::vector<Turn>& bursts, const Loop& own, const LoopChooser& loops) {
  constexpr size_t kMostChecked = 16;
  const auto comes_with_each = [&](const Loop* loop) {
    if (!loop->SharesThreadWith(own)) return false;
    for (size_t i = 1; i < std::min(bursts.size(), kMostChecked); ++i) {
      const Span pause{bursts[i - 1].gains.last, bursts[i].gains.first};
      const uint64_t quarter = pause.length() / 4;
      const uint64_t in_turn = loop->turns.CountIn(
          {bursts[i - 1].gains.first - std::min(bursts[i - 1].gains.first, quarter),
           bursts[i].gains.last + quarter});
      if (in_turn == 0 ||
          8 * loop->turns.CountIn({pause.first + quarter, pause.last - quarter}) > in_turn)
        return false;
    }
    return true;
  };
  return comes_with_each(&own) ||
         std::any_of(loops.distinct().begin(), loops.distinct().end(), comes_with_each);
}

// Leaves out a warm-up: the turns before the likeliest change in how often there is a gain. What
// follows must be much faster, or else exactly regular.
TurnList AfterWarmUp(TurnList turns, uint64_t end) {
  constexpr double kSignificant = 8;
  const auto likelihood = [](uint64_t gains, uint64_t length) {
    return Real(gains) * std::log(Real(gains) / Real(length));
  };
  const auto rest = [&](size_t from) { return end - turns[from].number + 1; };
  double best = likelihood(turns.size(), rest(0)) + kSignificant;
  size_t start = 0;
  for (size_t i = 1; i + kFewestTurns <= turns.size(); ++i) {
    const double split = likelihood(i, rest(0) - rest(i)) + likelihood(turns.size() - i, rest(i));
    if (split <= best) continue;
    best = split;
    start = i;
  }
  if (start == 0) return turns;
  const TurnList later = turns.subspan(start);
  const bool is_faster =
      Real(later.size()) / Real(rest(start)) > 3 * Real(start) / Real(rest(0) - rest(start));
  const bool is_regular =
      later.size() >= 2 * kFewestTurns && GapsOf(later.subspan(1)).length() == 0;
  return is_faster || is_regular ? later : turns;
}

// A cache's gains crowd towards the start. A leak's lie halfway on average, give or take chance.
bool SlowsDown(TurnList turns, uint64_t end) {
  const uint64_t first = turns.front().number;
  double sum = 0;
  for (const Turn& turn : turns) sum += Real(turn.number - first) / Real(end - first);
  const double later_gains = Real(turns.size() - 1);
  return sum / later_gains < std::clamp(0.5 - 2.7 / std::sqrt(12 * later_gains), 0.28, 0.45);
}

// `end` is the last turn in which a gain could have been told.
Growth JudgeTurns(const Gains& gains, const Loop& loop, TurnList all, uint64_t end) {
  const TurnList turns = AfterWarmUp(all, end);
  const Span gaps = GapsOf(turns);
  const uint64_t count = loop.turns.count();
  const uint64_t first = turns.front().number;
  const uint64_t length = LengthOf(turns);
  const uint64_t mean_gap = (length + turns.size() - 2) / (turns.size() - 1);
  const uint64_t quiet = end - turns.back().number;
  const uint64_t slack = gains.unknown.length() > 0 ? loop.turns.error() : 0;
  if (quiet > std::min(2 * gaps.last, 8 * mean_gap) + slack) return {};

  if (turns.size() < kFewestTurns - 1) return {};

  Growth growth{Growth::kSteady, &loop, false, turns.front().gains.first, count, length};
  if (IsDense(turns)) {
    growth.steps = std::min(count, loop.turns.CountAt(gains.last_serial) - first + 1);
  } else if (first > (gains.are_sampled ? 2 : 5 * mean_gap) || turns.size() < all.size()) {
    growth.steps = std::min(count, count - first + (gains.are_sampled ? 1 : mean_gap));
  }
  const bool is_regular = 2 * gaps.last <= 3 * gaps.first;
  const bool is_long = end - first + 1 >= std::min<uint64_t>(count / 10, 20);
  const bool slows_down = SlowsDown(turns, end);
  if (slows_down && (turns.size() < 4 * kFewestTurns || 10 * quiet > length)) return {};
  if (turns.size() < gains.fewest + (is_regular ? 0 : 2) || !is_long || slows_down)
    growth.verdict = Growth::kUndecided;
  return growth;
}

// Empty if the gains do not come with the turns of a loop around `loop`.
std::optional<Growth> JudgeBursts(const Gains& gains, const Loop& loop, TurnList turns,
                                  uint64_t end, const LoopChooser& loops) {
  const std::vector<Turn> bursts = gains.are_sampled ? std::vector<Turn>() : BurstsOf(turns);
  if (bursts.empty() || !HaveOuterLoop(bursts, *gains.own, loops)) return std::nullopt;
  if (2 * (end - bursts.back().number) > 3 * GapsOf(bursts).last) return Growth();
  const bool has_one_more =
      gains.last_serial >
      bursts.back().gains.last +
          (bursts.back().gains.first - bursts[bursts.size() - 2].gains.last) / 2;
  const uint64_t steps = bursts.size() + (has_one_more ? 1 : 0);
  return Growth{steps >= gains.fewest ? Growth::kSteady : Growth::kUndecided,
                &loop,
                true,
                gains.serials.front(),
                steps,
                bursts.size() - 1};
}

Growth JudgeIn(const Gains& gains, const Loop& loop, const LoopChooser& loops) {
  const std::vector<Turn> turns = TurnsWithGains(gains, loop);
  if (turns.size() < 2) return {};
  const uint64_t end =
      std::max(turns.back().number, loop.turns.count() - loop.turns.CountIn(gains.unknown));
  const std::optional<Growth> per_epoch = JudgeBursts(gains, loop, turns, end, loops);
  if (!per_epoch) return JudgeTurns(gains, loop, turns, end);
  if (per_epoch->verdict != Growth::kUndecided || !loops.CanBeSteps(*gains.own)) return *per_epoch;

  // There are too few epochs, but each may have a long loop of the stack's own.
  const std::vector<Turn> own = TurnsWithGains(gains, *gains.own);
  if (own.size() < 2 * kFewestTurns * per_epoch->steps) return *per_epoch;
  return JudgeTurns(gains, *gains.own, own,
                    std::max(own.back().number,
                             gains.own->turns.count() - gains.own->turns.CountIn(gains.unknown)));
}

}  // namespace

Growth JudgeGrowth(const Gains& gains, const LoopChooser& loops) {
  if (gains.serials.size() < 2) return {};
  const Loop* loop = loops.Around({gains.serials.front(), gains.serials.back()}, *gains.own);
  if (loop == nullptr) return {};
  return JudgeIn(gains, GrowsWithOwnLoop(gains, *loop, loops) ? *gains.own : *loop, loops);
}

}  // namespace vramtrace

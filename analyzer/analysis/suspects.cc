#include "analysis/suspects.h"

#include <algorithm>
#include <map>
#include <optional>

#include "analysis/survivors.h"

namespace vramtrace {
namespace {

using BlockLives = std::vector<BlockLife>;

// Amounts that vary at random set a few records in a row by chance.
constexpr uint64_t kFewestUnequalRises = 8;

std::vector<BlockSum> SumByShape(const StackHistory& stack, std::span<const BlockLife> blocks) {
  absl::flat_hash_map<std::pair<uint32_t, uint64_t>, size_t> indexes;
  std::vector<BlockSum> sums;
  for (const BlockLife& block : blocks) {
    const auto [index, is_new] = indexes.try_emplace({block.shape, block.bytes}, sums.size());
    if (is_new) {
      Block& example = sums.emplace_back(BlockSum{stack.example}).example;
      example.shape = block.shape;
      example.bytes = block.bytes;
    }
    ++sums[index->second].blocks;
    sums[index->second].bytes += block.bytes;
  }
  return sums;
}

bool HasRisingSizes(const StackHistory& stack) {
  return stack.larger_turns >= kFewestTurns - 1 && 8 * stack.smaller_turns <= stack.larger_turns;
}

class SuspectFinder {
 public:
  SuspectFinder(const Replay& replay, const LoopTracker& tracker, const StackHistories& histories);

  Suspects Find() &&;

 private:
  std::optional<Suspect> BySurvivors(const StackHistory& stack, const Survivors& survivors);
  std::optional<Suspect> ByGarbage(const StackHistory& stack);
  std::optional<Suspect> BySize(const StackHistory& stack);
  std::optional<Suspect> ByRises(LeakKind kind, const Rises& rises, const Loop& own,
                                 Span unknown) const;
  std::optional<Suspect> ByCache(const Account& account, const CacheHistory& cache) const;

  Growth AsBareLoop(const StackHistory& stack, const BlockLives& blocks);
  bool OnlyFills(const Growth& growth, const StackHistory& stack,
                 std::span<const BlockLife> blocks);
  bool MayBeLayers(const Loop& loop) const;
  bool WereGarbage(const Suspect& suspect) const;
  bool CopiesOlderBlocks(std::span<const BlockLife> blocks) const;
  bool FollowsItsInput(const StackHistory& stack, const Loop& loop) const;

  const Replay& replay_;
  const StackHistories& histories_;
  LoopChooser loops_;
  std::vector<BlockLives> held_;  // By each stack at its last allocation, oldest first.
  Suspects suspects_;
};

SuspectFinder::SuspectFinder(const Replay& replay, const LoopTracker& tracker,
                             const StackHistories& histories)
    : replay_(replay), histories_(histories), loops_(tracker) {
  suspects_.main_loop = loops_.main();
  for (const StackHistory& stack : histories.all()) held_.push_back(stack.freed_since);
  replay.ledger().ForEachBlock([&](const Block& block) {
    const StackHistory* stack = IsInUse(block.role) ? histories.Find(block) : nullptr;
    if (stack != nullptr)
      held_[stack->number].push_back({block.serial, block.bytes, BlockLife::kLive, block.shape});
  });
  for (BlockLives& blocks : held_) {
    std::sort(blocks.begin(), blocks.end(),
              [](const BlockLife& a, const BlockLife& b) { return a.serial < b.serial; });
  }
}

// Whether each has the sizes of another block that was there before, as the copy of a model does.
bool SuspectFinder::CopiesOlderBlocks(std::span<const BlockLife> blocks) const {
  const Catalog& catalog = replay_.catalog();
  std::map<std::vector<int64_t>, int64_t> wanted;
  for (const BlockLife& block : blocks) {
    const Shape* shape = catalog.FindShape(block.shape);
    if (shape == nullptr) return false;
    ++wanted[shape->sizes];
  }
  const uint64_t first = blocks.front().serial;
  for (const BlockLives& others : held_) {
    for (auto other = others.begin(); other != others.end() && other->serial < first; ++other) {
      const Shape* shape = catalog.FindShape(other->shape);
      const auto entry =
          shape != nullptr && other->freed_at >= first ? wanted.find(shape->sizes) : wanted.end();
      if (entry != wanted.end() && --entry->second == 0) wanted.erase(entry);
    }
  }
  return wanted.empty();
}

// Whether the loop prepares for what follows it, or saves what came before. Then it is not one of
// the program's steps, though each turn keeps something.
bool SuspectFinder::OnlyFills(const Growth& growth, const StackHistory& stack,
                              std::span<const BlockLife> blocks) {
  const Loop& loop = *growth.loop;
  const Span span = loop.turns.span();
  const Span after{std::max(span.last + loop.turns.mean_length(), stack.allocated.last),
                   loops_.end() + 1};
  const auto fills = [&] {
    if (loop.phase == Phase::kOptimizer || loops_.HasPass(Phase::kBackward, span, loop))
      return false;
    if (loops_.HasPass(Phase::kBackward, {span.last, after.last}, loop)) return true;
    if (loop.is_marks) return false;
    if (after.length() > 3 * span.length()) return true;
    if (loops_.HasPass(Phase::kForward, span, loop) || loops_.HasPass(Phase::kGenerate, span, loop))
      return false;
    if (2 * loop.frees.length() < loop.turns.count()) {
      const bool is_all =
          2 * span.length() >= loops_.end() && after.length() <= 2 * loop.turns.mean_length() + 1;
      return !is_all || std::any_of(blocks.begin(), blocks.end(), [](const BlockLife& block) {
        return block.freed_at != BlockLife::kLive;
      });
    }
    if (3 * blocks.size() >= span.length() && 2 * after.length() >= span.length()) return true;
    return 2 * span.length() < loops_.end() && CopiesOlderBlocks(blocks);
  };
  if (!fills()) return false;
  const Loop*& main = suspects_.main_loop;
  if (main != nullptr && !IsExplicit(*main) &&
      10 * main->turns.span().OverlapWith(span) >= 9 * main->turns.span().length())
    main = nullptr;
  return true;
}

// A first forward pass that is written without modules, and that runs out before its backward pass,
// looks just like steps. But it has no more turns than some list of tensors that was there before.
bool SuspectFinder::MayBeLayers(const Loop& loop) const {
  const Span span = loop.turns.span();
  if (loop.phase != Phase::kNone || loop.is_marks || loops_.HasPass(Phase::kForward, span, loop) ||
      loops_.HasPass(Phase::kBackward, span, loop))
    return false;
  return std::any_of(
      histories_.all().begin(), histories_.all().end(), [&](const StackHistory& weights) {
        return weights.example.role == Role::kTensor && weights.allocated.last < span.first &&
               held_[weights.number].size() >= loop.turns.count() &&
               replay_.ledger().accounts().at(weights.example.device).out_of_memory > 0;
      });
}

// A line that allocates over and over with nothing in between shows no turns, so each of its blocks
// stands for one.
Growth SuspectFinder::AsBareLoop(const StackHistory& stack, const BlockLives& blocks) {
  const bool is_bare = stack.loop->phase == Phase::kNone && stack.loop->turns.count() == 1;
  if (!is_bare || suspects_.bare_loop || blocks.size() <= kFewestTurns) return {};
  auto loop = std::make_unique<Loop>(Loop{.thread = stack.loop->thread});
  for (const BlockLife& block : blocks) loop->turns.Add(block.serial);
  if (2 * loop->turns.span().length() < loops_.end() || suspects_.main_loop != nullptr) return {};
  suspects_.bare_loop = std::move(loop);
  return {Growth::kSteady, suspects_.bare_loop.get(), false, blocks.front().serial, blocks.size()};
}

std::optional<Suspect> SuspectFinder::BySurvivors(const StackHistory& stack,
                                                  const Survivors& survivors) {
  if (survivors.certain < 2) return std::nullopt;
  const uint64_t last = stack.allocated.last;
  Gains gains{stack.loop,
              {},
              {last - std::min(last, survivors.usual_lifetime), last},
              survivors.blocks.back().serial};
  for (size_t i = 0; i < survivors.certain; ++i)
    gains.serials.push_back(survivors.blocks[i].serial);

  // A list that is emptied now and then may happen to be longer the last time.
  const Span old{gains.serials.front(), gains.serials.back()};
  const bool begins_late = 2 * old.length() < stack.allocated.length();
  if (old.length() < (begins_late ? 8 : 2) * survivors.usual_lifetime) return std::nullopt;

  Growth growth = JudgeGrowth(gains, loops_);
  if (growth.verdict == Growth::kNone) growth = AsBareLoop(stack, survivors.blocks);
  if (growth.verdict == Growth::kNone) return std::nullopt;

  std::span<const BlockLife> blocks = survivors.blocks;
  while (blocks.front().serial < growth.first_serial) blocks = blocks.subspan(1);
  if (OnlyFills(growth, stack, blocks)) return std::nullopt;

  if (MayBeLayers(*growth.loop)) growth.verdict = Growth::kUndecided;

  // The first turn may also have made something that is meant to stay.
  const auto sum = [](std::span<const BlockLife> some) {
    double bytes = 0;
    for (const BlockLife& block : some) bytes += static_cast<double>(block.bytes);
    return bytes;
  };
  const uint64_t first_turn = growth.loop->turns.CountAt(growth.first_serial);
  const auto later = std::find_if(blocks.begin(), blocks.end(), [&](const BlockLife& block) {
    return growth.loop->turns.CountAt(block.serial) != first_turn;
  });
  const std::span<const BlockLife> rest(later, blocks.end());
  const double mean_gain = sum(rest) / static_cast<double>(std::max<uint64_t>(
                                           std::min<uint64_t>(rest.size(), growth.steps - 1), 1));
  if (!growth.is_per_epoch && !rest.empty() && growth.steps > 1 &&
      sum(blocks) - sum(rest) > 8 * mean_gain) {
    blocks = rest;
    --growth.steps;
  }
  return Suspect{LeakKind::kGrowing, &stack, growth,
                 sum(blocks) / static_cast<double>(growth.steps), SumByShape(stack, blocks)};
}

// Blocks that stayed until one last collection were garbage, unless that also took what was there
// before them. Then it was their owner that was in a cycle, as a trainer or a module's globals are.
bool SuspectFinder::WereGarbage(const Suspect& suspect) const {
  const BlockLives& held = held_[suspect.stack->number];
  const BlockLife& block = held[held.size() / 2];
  if (!block.was_collected) return false;
  const Turns& turns = suspect.growth.loop->turns;
  const uint64_t began = turns.span().first - std::min(turns.span().first, turns.mean_length());
  return std::none_of(
      histories_.all().begin(), histories_.all().end(), [&](const StackHistory& other) {
        const bool is_older = other.allocated.last <= began || other.loop->phase == Phase::kSetUp;
        const bool leaks = held_[other.number].size() >= kFewestTurns;
        return (is_older || !leaks) &&
               std::any_of(other.freed_since.begin(), other.freed_since.end(),
                           [&block](const BlockLife& one) {
                             return one.was_collected && one.freed_at == block.freed_at;
                           });
      });
}

std::optional<Suspect> SuspectFinder::ByGarbage(const StackHistory& stack) {
  GarbagePile pile;
  for (const BlockLife& block : stack.freed_since) {
    if (block.was_collected && block.freed_at != histories_.model_collected_at()) pile.Add(block);
  }
  if (stack.largest_pile.blocks < kFewestTurns) return std::nullopt;
  if (stack.largest_pile.bytes >= pile.bytes) pile = stack.largest_pile;

  // If the program allocates nothing else, only the collections break its run of blocks. Each block
  // then stands for a turn, as in AsBareLoop.
  const Turns& own = stack.loop->turns;
  const bool is_bare = stack.loop->phase == Phase::kNone && own.CountIn(pile.born) < kFewestTurns &&
                       pile.blocks >= 8 * kFewestTurns &&
                       10 * stack.loop->allocations >= 9 * loops_.allocations();
  if (is_bare) suspects_.main_loop = nullptr;
  const Loop* loop = is_bare ? stack.loop : loops_.Around(stack.allocated, *stack.loop);
  if (loop == nullptr) return std::nullopt;
  const uint64_t turns = is_bare ? pile.blocks : loop->turns.CountIn(pile.born) + 1;
  const uint64_t steps = is_bare ? stack.freed + held_[stack.number].size() : loop->turns.count();
  if (turns < kFewestTurns) return std::nullopt;
  std::vector<BlockSum> blocks = SumByShape(stack, {&pile.largest, 1});
  blocks.front().blocks = pile.blocks;
  blocks.front().bytes = pile.bytes;
  return Suspect{LeakKind::kGarbage,
                 &stack,
                 {Growth::kSteady, loop, false, pile.born.first, steps},
                 static_cast<double>(pile.bytes) / static_cast<double>(turns),
                 std::move(blocks)};
}

std::optional<Suspect> SuspectFinder::ByRises(LeakKind kind, const Rises& rises, const Loop& own,
                                              Span unknown) const {
  std::vector<Rises::Point> points = rises.Points();
  if (points.size() < kFewestTurns - 1) return std::nullopt;
  Gains gains{&own, {}, unknown, std::max(unknown.last, points.back().serial)};
  gains.are_sampled = points.size() < rises.count();
  Span increments{UINT64_MAX, 0};
  for (size_t i = 0; i < points.size(); ++i) {
    gains.serials.push_back(points[i].serial);
    if (i == 0) continue;
    const uint64_t increment = points[i].bytes - points[i - 1].bytes;
    increments = {std::min(increments.first, increment), std::max(increments.last, increment)};
  }
  const bool are_equal = increments.length() <= increments.last / 16;
  gains.fewest = are_equal ? kFewestTurns : kFewestUnequalRises;
  const Growth growth = JudgeGrowth(gains, loops_);
  if (growth.verdict == Growth::kNone || (growth.verdict == Growth::kUndecided && !are_equal))
    return std::nullopt;

  std::erase_if(
      points, [&growth](const Rises::Point& point) { return point.serial < growth.first_serial; });
  const Span span{points.front().serial, points.back().serial};
  const auto reached_by = [&points](uint64_t serial) {
    return std::prev(std::partition_point(
                         points.begin() + 1, points.end(),
                         [serial](const Rises::Point& point) { return point.serial <= serial; }))
        ->bytes;
  };
  // The first turn's own gain is not known, since it comes with what is there to stay.
  const uint64_t first_turn = span.length() / std::max<uint64_t>(growth.steps_between, 1) / 2;
  const uint64_t gain = rises.highest() - reached_by(span.first + first_turn);
  if (gain / 5 <= rises.deepest_fall() ||
      rises.highest() - reached_by(span.last - span.length() / 3) < gain / 6)
    return std::nullopt;
  return Suspect{
      kind, nullptr, growth,
      static_cast<double>(gain) / static_cast<double>(std::max<uint64_t>(growth.steps_between, 1))};
}

// In batches that are sorted by length everything gets larger, beginning with the input.
bool SuspectFinder::FollowsItsInput(const StackHistory& stack, const Loop& loop) const {
  const StackHistory* input = nullptr;
  size_t rising = 0;
  for (const StackHistory& other : histories_.all()) {
    if (other.example.device != stack.example.device || !other.loop->SharesThreadWith(loop) ||
        2 * loop.turns.CountIn(other.allocated) < loop.turns.CountIn(stack.allocated) ||
        2 * other.loop->turns.count() < stack.loop->turns.count())
      continue;
    if (input == nullptr || other.allocated.first < input->allocated.first) input = &other;
    rising += HasRisingSizes(other) ? 1 : 0;
  }
  return input != nullptr && HasRisingSizes(*input) && rising > 1;
}

// No block need survive: a tensor may be replaced by a longer one, or a queue may fall behind.
std::optional<Suspect> SuspectFinder::BySize(const StackHistory& stack) {
  const bool has_more_blocks = stack.most_blocks > 2 * stack.fewest_blocks + 2;
  const uint64_t since_most = stack.allocated.last - stack.most_blocks_at;
  if (has_more_blocks && since_most > 4 * stack.allocated.length() / stack.most_blocks)
    return std::nullopt;
  // If it has never freed a block, its survivors have said all.
  if (stack.freed == 0 || stack.blocks_at_turn == 0 || !(has_more_blocks || HasRisingSizes(stack)))
    return std::nullopt;

  const uint64_t turn = stack.loop->turns.mean_length();
  std::optional<Suspect> suspect =
      ByRises(LeakKind::kGrowing, stack.held, *stack.loop,
              {stack.turn_began - std::min(stack.turn_began, turn), stack.turn_began});
  if (!suspect) return std::nullopt;
  const BlockLives& held = held_[stack.number];
  const std::span blocks =
      std::span(held).last(std::min<size_t>(held.size(), stack.blocks_at_turn));
  const Loop& loop = *suspect->growth.loop;
  if (blocks.empty() || OnlyFills(suspect->growth, stack, blocks)) return std::nullopt;
  if (!has_more_blocks) {
    // What is built up and then let go is a result: a cache of keys and values, or predictions.
    const Loop* main = suspects_.main_loop;
    const bool is_in_main =
        main != nullptr &&
        2 * main->turns.span().OverlapWith(stack.allocated) >= stack.allocated.length();
    const bool is_models_state = stack.loop->phase == Phase::kForward && !IsExplicit(loop);
    if (blocks.back().freed_at != BlockLife::kLive && (!is_in_main || is_models_state))
      return std::nullopt;
    if (FollowsItsInput(stack, loop)) return std::nullopt;
  }
  suspect->stack = &stack;
  suspect->blocks = SumByShape(stack, blocks);
  return suspect;
}

std::optional<Suspect> SuspectFinder::ByCache(const Account& account,
                                              const CacheHistory& cache) const {
  const Rises excess = cache.Excess(account);
  // An allocator's rounding wastes a share of whatever is in use.
  if (excess.highest() < account.peak_in_use() / 2) return std::nullopt;
  std::optional<Suspect> suspect = ByRises(LeakKind::kReserved, excess, *cache.loop, {});
  if (suspect) suspect->blocks = {{cache.last_segment, excess.count(), excess.highest()}};
  return suspect;
}

Suspects SuspectFinder::Find() && {
  const auto keep = [this](std::optional<Suspect> suspect) {
    if (suspect) suspects_.all.push_back(std::move(*suspect));
  };
  for (const StackHistory& stack : histories_.all()) {
    const Survivors survivors = FindSurvivors(stack, held_[stack.number]);
    if (std::optional<Suspect> garbage = ByGarbage(stack)) {
      keep(std::move(garbage));
      // Some garbage is alive at one collection, and waits for a fuller one.
      const auto stays = [](const BlockLife& block) { return !block.was_collected; };
      if (std::count_if(survivors.blocks.begin(), survivors.blocks.end(), stays) <=
          static_cast<ptrdiff_t>(stack.collected + 1))
        continue;
    }
    std::optional<Suspect> suspect = BySurvivors(stack, survivors);
    if (suspect && suspect->growth.verdict == Growth::kSteady) {
      if (WereGarbage(*suspect)) suspect->kind = LeakKind::kGarbage;
    } else {
      if (std::optional<Suspect> by_size = BySize(stack)) suspect = std::move(by_size);
    }
    keep(std::move(suspect));
  }
  for (const auto& [device, cache] : histories_.caches())
    keep(ByCache(replay_.ledger().accounts().at(device), cache));
  return std::move(suspects_);
}

}  // namespace

Suspects FindSuspects(const Replay& replay, const LoopTracker& tracker,
                      const StackHistories& histories) {
  return SuspectFinder(replay, tracker, histories).Find();
}

}  // namespace vramtrace

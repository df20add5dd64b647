#include "analysis/savings.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/module_tree.h"

namespace vramtrace {
namespace {

using Life = LabelledLife;
using LifeList = std::vector<Life>;

constexpr size_t kMostSavings = 3;

bool Is(const Life& life, Category category) { return life.labels.category == category; }

class Simulator {
 public:
  // `end` is the last serial. Nothing is saved below `floor`.
  Simulator(Lives lives, uint64_t end, uint64_t floor, const ProcessAnalysis& process);

  std::vector<Saving> Find() const;

 private:
  uint64_t PeakOf(const LifeList& lives) const;
  uint64_t SavedBy(const LifeList& lives) const {
    return peak_ - std::min(peak_, std::max(PeakOf(lives), floor_));
  }
  bool IsLikeWeight(const Life& life, bool is_cast) const;
  uint32_t LayerOf(const Life& life) const;

  Saving HalveBatch() const;
  Saving Checkpoint() const;
  Saving FuseOptimizer() const;
  Saving DropState() const;
  Saving SaveNothing() const;
  Saving Release() const;

  const Catalog& catalog_;
  const ProcessAnalysis& process_;
  LifeList lives_;  // By serial.
  Span span_;
  uint64_t floor_;
  uint64_t peak_;
  std::set<std::pair<std::vector<int64_t>, int32_t>> weights_;  // Their sorted sizes, and dtype.
};

std::vector<int64_t> SortedSizes(const Shape& shape) {
  std::vector<int64_t> sizes = shape.sizes;
  std::sort(sizes.begin(), sizes.end());
  return sizes;
}

Simulator::Simulator(Lives lives, uint64_t end, uint64_t floor, const ProcessAnalysis& process)
    : catalog_(process.replay->catalog()),
      process_(process),
      lives_(std::move(lives.blocks)),
      span_{lives.first, std::max(lives.first, end)},
      floor_(floor) {
  std::sort(lives_.begin(), lives_.end(),
            [](const Life& a, const Life& b) { return a.serial < b.serial; });
  if (!lives_.empty())
    span_.last = std::max(span_.first, std::min(span_.last, lives_.back().serial));
  peak_ = PeakOf(lives_);
  for (const Life& life : lives_) {
    const Shape* shape = catalog_.FindShape(life.shape);
    if (shape != nullptr && Is(life, Category::kWeights))
      weights_.emplace(SortedSizes(*shape), shape->dtype);
  }
}

uint64_t Simulator::PeakOf(const LifeList& lives) const {
  std::vector<std::pair<uint64_t, uint64_t>> changes;  // Frees come before the next allocation.
  for (const Life& life : lives) {
    if (life.freed_at < std::max(life.serial, span_.first)) continue;
    changes.emplace_back(2 * std::max(life.serial, span_.first), life.bytes);
    if (life.freed_at < span_.last) changes.emplace_back(2 * life.freed_at + 1, -life.bytes);
  }
  std::sort(changes.begin(), changes.end());
  uint64_t level = 0;
  uint64_t peak = 0;
  for (const auto& [time, bytes] : changes) peak = std::max(peak, level += bytes);
  return peak;
}

// With `is_cast`, only if no such weight has its dtype: else a batch just happens to be that size.
bool Simulator::IsLikeWeight(const Life& life, bool is_cast) const {
  const Shape* shape = catalog_.FindShape(life.shape);
  if (shape == nullptr) return false;
  const std::vector<int64_t> sizes = SortedSizes(*shape);
  const auto alike = weights_.lower_bound({sizes, INT32_MIN});
  return alike != weights_.end() && alike->first == sizes &&
         !(is_cast && weights_.contains({sizes, shape->dtype}));
}

Saving Simulator::HalveBatch() const {
  LifeList lives = lives_;
  uint64_t with_one = 0;
  uint64_t with_more = 0;
  for (Life& life : lives) {
    const Phase phase = life.labels.phase;
    const bool is_input = Is(life, Category::kOther) && phase == Phase::kNone &&
                          life.freed_at < span_.last && life.serial > span_.first;
    const bool is_work = Is(life, Category::kActivations) || Is(life, Category::kKvCache) ||
                         (Is(life, Category::kTemporaries) && phase != Phase::kOptimizer);
    if ((!is_input && !is_work) || IsLikeWeight(life, phase != Phase::kBackward)) continue;
    // Products flatten the batch with the sequence, so only blocks with more dimensions show it.
    if (const Shape* shape = catalog_.FindShape(life.shape);
        shape != nullptr &&
        (shape->sizes.size() > 2 || (shape->sizes.size() == 2 && shape->sizes.front() == 1)))
      (shape->sizes.front() == 1 ? with_one : with_more) += 1;
    life.bytes -= life.bytes / 2;
  }
  return {Saving::kHalfBatch, with_one > with_more / 4 ? 0 : SavedBy(lives)};
}

// The outermost numbered module that it was made in, or 0.
uint32_t Simulator::LayerOf(const Life& life) const {
  uint32_t layer = 0;
  if (life.labels.phase != Phase::kForward) return 0;
  uint32_t module = life.labels.member;
  for (const Member* member = nullptr; (member = catalog_.FindMember(module)) != nullptr;
       module = member->parent) {
    if (IsNumbered(*member)) layer = module;
  }
  return layer;
}

// A layer's activations go when its call ends, and come again just before its backward pass. Its
// output stays, since it is the next layer's input.
void CheckpointCall(LifeList& lives, const std::vector<size_t>& call) {
  const uint64_t end = lives[call.back()].serial;
  const auto output =
      std::find_if(call.rbegin(), call.rend(), [&](size_t i) { return lives[i].freed_at > end; });
  uint64_t backward = Life::kLive;
  for (const size_t i : call) {
    if (Is(lives[i], Category::kActivations) && (output == call.rend() || i != *output))
      backward = std::min(backward, lives[i].freed_at);
  }
  for (const size_t i : call) {
    if (!Is(lives[i], Category::kActivations) || (output != call.rend() && i == *output) ||
        lives[i].freed_at <= end)
      continue;
    Life again = lives[i];
    again.serial = std::max(backward, end + 1);
    lives[i].freed_at = std::min(end, lives[i].serial + 4);
    if (backward != Life::kLive) lives.push_back(again);
  }
  if (output != call.rend() && !Is(lives[*output], Category::kActivations))
    lives[*output].freed_at = std::max(lives[*output].freed_at, backward);
}

Saving Simulator::Checkpoint() const {
  std::map<uint32_t, uint64_t> by_list;
  for (const Life& life : lives_) {
    if (!Is(life, Category::kActivations)) continue;
    if (life.labels.phase == Phase::kBackward && life.labels.member != 0)
      return {Saving::kCheckpointing};
    if (const Member* layer = catalog_.FindMember(LayerOf(life));
        layer != nullptr && !life.labels.is_evaluating)
      by_list[layer->parent] += life.bytes;
  }
  const auto heaviest =
      std::max_element(by_list.begin(), by_list.end(),
                       [](const auto& a, const auto& b) { return a.second < b.second; });
  if (heaviest == by_list.end()) return {Saving::kCheckpointing};

  LifeList lives = lives_;
  std::vector<size_t> call;
  uint32_t open = 0;
  for (size_t i = 0; i <= lives_.size(); ++i) {
    uint32_t layer = i < lives_.size() ? LayerOf(lives_[i]) : 0;
    if (layer != 0 && catalog_.FindMember(layer)->parent != heaviest->first) layer = 0;
    if (i < lives_.size() && Is(lives_[i], Category::kWorkspace)) continue;
    if (std::exchange(open, layer) != layer && !call.empty())
      CheckpointCall(lives, std::exchange(call, {}));
    if (layer != 0) call.push_back(i);
  }
  const std::string list = catalog_.PathOf(heaviest->first);
  return {Saving::kCheckpointing, SavedBy(lives), list.empty() ? "*" : list + ".*"};
}

Saving Simulator::FuseOptimizer() const {
  LifeList lives = lives_;
  std::erase_if(lives, [](const Life& life) {
    return life.labels.is_bulk_update && Is(life, Category::kTemporaries);
  });
  return {Saving::kFusedOptimizer, SavedBy(lives)};
}

Saving Simulator::DropState() const {
  LifeList lives = lives_;
  uint64_t state = 0;
  uint64_t gradients = 0;
  for (const Life& life : lives) {
    if (Is(life, Category::kOptimizerState)) state += life.bytes;
    if (Is(life, Category::kGradients)) gradients = std::max(gradients, life.bytes);
  }
  std::erase_if(lives, [](const Life& life) {
    return Is(life, Category::kOptimizerState) ||
           (life.labels.phase == Phase::kOptimizer && Is(life, Category::kTemporaries));
  });
  return {Saving::kStatelessOptimizer, state < gradients ? 0 : SavedBy(lives)};
}

// Of a graph that no backward pass used. Without it, a block lives until about the next but one.
Saving Simulator::SaveNothing() const {
  std::vector<uint64_t> backward;
  for (const Life& life : lives_) {
    if (life.labels.phase == Phase::kBackward) backward.push_back(life.serial);
  }
  LifeList lives = lives_;
  std::vector<Life*> unused;
  for (Life& life : lives) {
    if (!Is(life, Category::kActivations) || life.labels.phase != Phase::kForward) continue;
    const auto next = std::upper_bound(backward.begin(), backward.end(), life.serial);
    const bool was_used = next != backward.end() && *next <= life.freed_at;
    // Where the run stops short, the backward pass may have been about to come.
    const bool is_open = life.freed_at >= span_.last &&
                         (process_.has_failed() || process_.outcome.state != Outcome::kExited ||
                          span_.last < process_.replay->ledger().last_serial());
    if (!was_used && (life.labels.is_evaluating || !is_open)) unused.push_back(&life);
  }
  for (size_t i = 0; i + 1 < unused.size(); ++i)
    unused[i]->freed_at = std::min(unused[i]->freed_at, unused[i + 1]->serial);
  return {Saving::kNoGrad, SavedBy(lives)};
}

// Blocks that were loaded or copied, and that no model took for its own.
Saving Simulator::Release() const {
  const auto first_pass = std::find_if(lives_.begin(), lives_.end(),
                                       [](const Life& life) { return IsPass(life.labels.phase); });
  LifeList lives = lives_;
  Saving saving{Saving::kRelease};
  for (Life& life : lives) {
    if (!Is(life, Category::kOther) || life.labels.phase != Phase::kSetUp ||
        !IsLikeWeight(life, false))
      continue;
    const auto next =
        std::find_if(std::max(first_pass, lives_.begin() + (&life - lives.data())), lives_.end(),
                     [](const Life& other) { return IsPass(other.labels.phase); });
    if (next == lives_.end() || life.freed_at < next->serial) continue;
    life.freed_at = next->serial - 1;
    saving.serial = life.serial;
  }
  saving.bytes = saving.serial == 0 ? 0 : SavedBy(lives);
  return saving;
}

std::vector<Saving> Simulator::Find() const {
  std::vector<Saving> savings = {HalveBatch(), Checkpoint(),  FuseOptimizer(),
                                 DropState(),  SaveNothing(), Release()};
  std::erase_if(savings, [this](const Saving& saving) { return saving.bytes <= peak_ / 50; });
  std::stable_sort(savings.begin(), savings.end(),
                   [](const Saving& a, const Saving& b) { return a.bytes > b.bytes; });
  // Those that leave the training as it is are never crowded out by one that changes it.
  if (savings.size() > kMostSavings)
    std::erase_if(savings,
                  [](const Saving& saving) { return saving.kind == Saving::kStatelessOptimizer; });
  savings.resize(std::min(savings.size(), kMostSavings), {Saving::kHalfBatch});
  return savings;
}

}  // namespace

std::vector<Saving> FindSavings(const ProcessAnalysis& process, Device device) {
  const Ledger& ledger = process.replay->ledger();
  const PeakNotes* peaks = process.first_pass->FindPeaks(device);
  if (peaks == nullptr || !ledger.has_passes()) return {};
  const Account& account = ledger.accounts().at(device);
  if (!process.HasFailedOn(account)) {
    Lives lives = peaks->window.AroundPeak(ledger, device, peaks->in_use.serial());
    if (lives.first > peaks->in_use.serial()) return {};
    return Simulator(std::move(lives), ledger.last_serial(), peaks->most_before_passes, process)
        .Find();
  }

  // The request counts as if it had succeeded.
  const OomSnapshot* snapshot = process.first_pass->LastOutOfMemory(device, account);
  if (snapshot == nullptr || snapshot->uncopied || !account.last_out_of_memory) return {};
  Lives lives = snapshot->lives;
  Block request = account.last_out_of_memory->request;
  ++request.serial;
  lives.blocks.push_back(Life::Of(request, Life::kLive));
  return Simulator(std::move(lives), request.serial, peaks->most_before_passes, process).Find();
}

}  // namespace vramtrace

// The ledger's part for labels. A block's stack gives it a category, and events that come later may
// correct that: autograd has saved it, or it is a parameter, its gradient or its optimizer's state.
#include <span>

#include "replay/ledger.h"

namespace vramtrace {
namespace {

constexpr size_t kMostMadeInBackward = 1 << 20;

std::pair<int, uint32_t> DepthAndModel(uint32_t member, const Catalog& catalog) {
  int depth = 0;
  for (const Member* next = catalog.FindMember(member); next != nullptr && next->parent != 0;
       next = catalog.FindMember(member), ++depth)
    member = next->parent;
  return {depth, member};
}

// A tied weight keeps its first name. One whose module is also called by itself keeps its longest.
void NameWeight(Labels& labels, uint32_t member, const Catalog& catalog) {
  const Member* known = catalog.FindMember(labels.member);
  labels.category = Category::kWeights;
  if (member == 0) return;
  const auto [depth, model] = DepthAndModel(member, catalog);
  const auto [known_depth, known_model] = DepthAndModel(labels.member, catalog);
  if (known == nullptr || !known->is_tensor() || (model != known_model && depth >= known_depth))
    labels.member = member;
}

}  // namespace

// Without the events of passes, as in an older trace, nothing would tell activations from
// temporaries.
void Ledger::LabelNew(Block& block) {
  Labels& labels = block.labels;
  labels.is_evaluating = is_evaluating_;
  if (!has_passes_ && labels.category == Category::kTemporaries) labels.category = Category::kOther;
  if (labels.phase == Phase::kBackward && made_in_backward_ &&
      made_in_backward_->size() < kMostMadeInBackward)
    made_in_backward_->push_back(block.address);
}

Block* Ledger::TensorAt(uint64_t address) {
  for (const Space space : {kDeviceTensors, kCpuTensors, kPointers}) {
    const auto entry = spaces_[space].find(address);
    if (entry != spaces_[space].end() && entry->second.role == Role::kTensor) return &entry->second;
  }
  return nullptr;
}

const Block* Ledger::Find(const Block& block) const {
  const auto pool = block.api == Api::kPool ? pools_.find(block.name) : pools_.end();
  for (const Blocks& space :
       pool != pools_.end() ? std::span(&pool->second, 1) : std::span<const Blocks>(spaces_)) {
    const auto entry = space.find(block.address);
    if (entry != space.end() && entry->second.serial == block.serial) return &entry->second;
  }
  return nullptr;
}

// What outlives the pass is its result: a shard of a gradient, or what autograd.grad() returns.
void Ledger::EndBackward() {
  for (const uint64_t address :
       std::exchange(made_in_backward_, std::nullopt).value_or(std::vector<uint64_t>())) {
    Block* block = TensorAt(address);
    if (block == nullptr || block->labels.phase != Phase::kBackward ||
        block->serial <= backward_began_)
      continue;
    Category& category = block->labels.category;
    if (category == Category::kTemporaries || category == Category::kCommunication)
      category = Category::kGradients;
  }
}

// A block that is newer than the walk has only taken the address of one that it found.
void Ledger::LabelKept(const Event& event, const Catalog& catalog, LedgerObserver* observer) {
  constexpr uint64_t kMostWholeWalks = 8;  // Each costs a scan of the ledger.
  const auto label = [&](Block& block, Keeping keeping) {
    if (block.role != Role::kTensor || block.serial > walk_began_) return;
    block.labels.keeping = keeping;
    if (observer != nullptr) observer->OnWalk(event, &block);
  };
  if (event.action == Action::kBeginWalk) {
    walk_began_ = last_serial();
  } else if (event.action == Action::kEndWalk) {
    ++walks_;
    const bool labels_rest =
        (event.context & protocol::kWalkedAll) != 0 && ++whole_walks_ <= kMostWholeWalks;
    for (Blocks& space : std::span(spaces_).first(labels_rest ? spaces_.size() : 0)) {
      for (auto& [address, block] : space) {
        if (block.labels.keeping.path == 0) label(block, {Keeping::kOnlyNative});
      }
    }
    if (observer != nullptr) observer->OnWalk(event, nullptr);
  } else if (Block* block = TensorAt(event.address)) {
    const Shape* shape = catalog.FindShape(block->shape);
    const uint64_t reachable =
        shape != nullptr && event.bytes <= UINT32_MAX ? event.bytes * shape->item_bytes : 0;
    const bool is_view = reachable <= std::min<uint64_t>(block->requested_bytes / 2, UINT32_MAX);
    label(*block, {event.context, is_view ? static_cast<uint32_t>(reachable) : 0});
  }
}

void Ledger::Label(const Event& event, const Origin& origin, const Catalog& catalog) {
  if (event.action == Action::kBeginPass) {
    has_passes_ = true;
    if (origin.labels.phase != Phase::kBackward) {
      is_evaluating_ = (event.flags & protocol::kEvaluating) != 0;
    } else if (event.address == 0 && !origin.is_inner_backward) {
      made_in_backward_.emplace();
      backward_began_ = last_serial();
    }
    return;
  }
  if (event.action == Action::kEndBackward) {
    if (!origin.is_inner_backward) EndBackward();
    return;
  }

  Block* block = TensorAt(event.address);
  if (block == nullptr) return;
  Labels& labels = block->labels;
  Category& category = labels.category;
  if (event.action == Action::kIsWeight) return NameWeight(labels, event.context, catalog);
  if (event.action == Action::kIsSaved) {
    if (origin.is_checkpointed && origin.labels.phase != Phase::kBackward) return;
    if (category != Category::kActivations && category != Category::kTemporaries &&
        category != Category::kOther && category != Category::kKvCache)
      return;
    // What has been there since before the last step, as a data set on the device has, is no
    // step's.
    const bool is_lasting = !IsPass(labels.phase) && block->serial <= backward_began_ &&
                            origin.labels.phase != Phase::kBackward && !made_in_backward_;
    category = is_lasting ? Category::kOther : Category::kActivations;
    return;
  }

  Block* weight = TensorAt(event.object);
  if (event.action == Action::kIsGradient) {
    // A reentrant checkpoint accumulates the gradient of its input too, which is only passed on.
    const bool is_of_input = weight != nullptr && weight->labels.category != Category::kWeights &&
                             IsPass(weight->labels.phase);
    if (is_of_input || category == Category::kCommunication) return;
    category = Category::kGradients;
  } else if (category != Category::kWeights) {
    category = Category::kOptimizerState;
  } else {
    return;
  }
  labels.member = weight != nullptr ? weight->labels.member : 0;
}

}  // namespace vramtrace

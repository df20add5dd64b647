#include "analysis/label_scout.h"

#include "base/error.h"

namespace vramtrace {
namespace {

bool CanBeRelabelled(const Block& block) {
  return block.role == Role::kTensor || block.role == Role::kPooled;
}

}  // namespace

void LabelScout::OnChange(const Change& change) {
  const Block& block = change.block;
  if (change.kind == Change::kRemoved && CanBeRelabelled(block) && block.serial > reached_)
    labels_[block.serial] = block.labels;
}

void LabelScout::ReadUpTo(uint64_t serial) {
  try {
    while (!has_ended_ && pass_.replay().ledger().last_serial() < serial)
      has_ended_ = !pass_.ReadSome(*this);
  } catch (const Error&) {
    has_ended_ = true;  // The second pass meets the same error.
  }
}

Labels LabelScout::LabelsOf(const Change& change) {
  const Block& block = change.block;
  if (!CanBeRelabelled(block) || change.kind == Change::kFailed) return block.labels;
  if (change.is_allocation() || change.reason == Change::kEarlier) {
    ReadUpTo(block.serial + kAllocationsAhead);
    reached_ = block.serial;
    const Block* live = process_.replay->ledger().Find(block);
    if (live == nullptr) live = pass_.replay().ledger().Find(block);
    if (live != nullptr) labels_[block.serial] = live->labels;
  }
  const auto entry = labels_.try_emplace(block.serial, block.labels).first;
  const Labels labels = entry->second;
  if (change.kind == Change::kRemoved && change.is_call()) labels_.erase(entry);
  return labels;
}

}  // namespace vramtrace

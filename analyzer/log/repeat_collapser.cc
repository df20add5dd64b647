#include "log/repeat_collapser.h"

#include <absl/hash/hash.h>

#include <algorithm>

namespace vramtrace {
namespace {

constexpr size_t kLongestPeriod = 1 << 14;

// A short loop is easier to read in full.
constexpr size_t kEntriesBeforeFolding = 64;

}  // namespace

// A period is kept for as long as it holds. When it breaks, as on leaving an inner loop, the next
// guess is the distance back to the last time that these two entries came in a row.
bool RepeatCollapser::Continues(uint64_t signature) {
  const auto back = [this](size_t distance) {
    return history_[(count_ - distance) % kLongestPeriod];
  };
  const bool continues = period_ != 0 && back(period_) == signature;
  if (pair_seen_at_.size() >= 4 * kLongestPeriod) pair_seen_at_.clear();
  uint64_t& seen_at = pair_seen_at_[{count_ == 0 ? 0 : back(1), signature}];
  if (!continues)
    period_ = seen_at != 0 && count_ - seen_at < kLongestPeriod ? count_ - seen_at : 0;
  seen_at = count_;
  if (history_.size() < kLongestPeriod) history_.emplace_back();
  history_[count_++ % kLongestPeriod] = signature;
  return continues;
}

void RepeatCollapser::Add(LogEntry entry) {
  if (Continues(absl::HashOf(entry.site, entry.rows))) {
    ++matched_;
  } else {
    Flush();
    matched_ = 0;
  }
  if (matched_ < std::max(period_, kEntriesBeforeFolding)) {
    print_entry_(entry);
    fold_.in_use_before = entry.in_use_bytes;
    return;
  }
  held_.push_back(std::move(entry));
  if (held_.size() == 2 * period_) {
    fold_.period = period_;
    ++fold_.repeats;
    fold_.in_use_after = held_[period_ - 1].in_use_bytes;
    held_.erase(held_.begin(), held_.begin() + static_cast<ptrdiff_t>(period_));
  }
}

void RepeatCollapser::Flush() {
  if (fold_.repeats > 0) print_fold_(fold_);
  fold_.repeats = 0;
  for (const LogEntry& entry : held_) {
    print_entry_(entry);
    fold_.in_use_before = entry.in_use_bytes;
  }
  held_.clear();
}

}  // namespace vramtrace

// Leaves out the iterations of a loop that repeat the one before, so that a long run's log stays
// small. Entries are alike if their line and rows are, whatever their totals: a steady leak folds.
// The last iteration of a fold is printed, so the totals that follow one are always shown.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <functional>
#include <vector>

#include "log/log_entry.h"

namespace vramtrace {

class RepeatCollapser {
 public:
  RepeatCollapser(std::function<void(const LogEntry&)> print_entry,
                  std::function<void(const Fold&)> print_fold)
      : print_entry_(std::move(print_entry)), print_fold_(std::move(print_fold)) {}

  void Add(LogEntry entry);

  // Prints whatever is held back.
  void Flush();

  // The next entry does not follow the last.
  void Restart() { matched_ = 0; }

 private:
  bool Continues(uint64_t signature);

  std::function<void(const LogEntry&)> print_entry_;
  std::function<void(const Fold&)> print_fold_;

  std::vector<uint64_t> history_;  // The latest signatures, as a ring.
  uint64_t count_ = 0;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, uint64_t> pair_seen_at_;
  size_t period_ = 0;
  uint64_t matched_ = 0;  // How many entries in a row have equalled the one a period before.

  std::deque<LogEntry> held_;
  Fold fold_;
};

}  // namespace vramtrace

// Counts the marks of each name, and looks for the one at which a replay is to stop.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "replay/marks.h"

namespace vramtrace {

// A region counts as it ends. A checkpoint holds these counts, so that a search can begin there.
class MarkCounts {
 public:
  void Add(const Mark& mark) {
    if (mark.kind == Mark::kBegin) return;
    const auto known = counts_.find(absl::string_view(mark.name.data(), mark.name.size()));
    if (known != counts_.end()) {
      ++known->second;
    } else if (counts_.size() < MostNamesLike(mark.name)) {
      counts_.emplace(std::string(mark.name), 1);
    }
  }

  // Empty if there were too many names to count that one.
  std::optional<uint64_t> Find(const std::string& name) const {
    if (const auto known = counts_.find(name); known != counts_.end()) return known->second;
    return counts_.size() < MostNamesLike(name) ? std::optional<uint64_t>(0) : std::nullopt;
  }

  const absl::flat_hash_map<std::string, uint64_t>& all() const { return counts_; }

  void Serialize(auto& archive) { archive(counts_); }

 private:
  // Names such as "step 17" have no end, and must not take all the room.
  static size_t MostNamesLike(std::string_view name) {
    constexpr size_t kMostNames = 4096;
    return name.find_first_of("0123456789") != std::string_view::npos ? kMostNames / 2 : kMostNames;
  }

  absl::flat_hash_map<std::string, uint64_t> counts_;
};

class MarkSearch {
 public:
  static constexpr size_t kMostOtherNames = 12;

  explicit MarkSearch(MarkName wanted) : wanted_(std::move(wanted)) {}

  void See(const Mark& mark) {
    if (mark.kind == Mark::kBegin) return;
    if (mark.name == wanted_.name) {
      ++times_seen_;
    } else if (other_names_.size() < kMostOtherNames) {
      other_names_.emplace(mark.name);
    }
  }

  // Takes the place of seeing all the marks up to some point.
  void SkipTo(const MarkCounts& counts) {
    const std::optional<uint64_t> times = counts.Find(wanted_.name);
    if (!times && times_seen_ == 0) may_have_missed_ = true;
    times_seen_ = std::max(times_seen_, times.value_or(0));
    for (const auto& [name, count] : counts.all()) {
      if (name != wanted_.name) other_names_.insert(name);
      if (other_names_.size() > kMostOtherNames) other_names_.erase(std::prev(other_names_.end()));
    }
  }

  const MarkName& wanted() const { return wanted_; }
  bool found() const { return times_seen_ >= wanted_.occurrence; }
  uint64_t times_seen() const { return times_seen_; }
  bool may_have_missed() const { return may_have_missed_; }  // Some, in what was skipped.
  const std::set<std::string>& other_names() const { return other_names_; }

 private:
  MarkName wanted_;
  uint64_t times_seen_ = 0;
  bool may_have_missed_ = false;
  std::set<std::string> other_names_;
};

}  // namespace vramtrace

// Looks for the mark at which a replay is to stop.
#pragma once

#include <set>
#include <string>
#include <utility>

#include "replay/marks.h"

namespace vramtrace {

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

  const MarkName& wanted() const { return wanted_; }
  bool found() const { return times_seen_ >= wanted_.occurrence; }
  uint64_t times_seen() const { return times_seen_; }
  const std::set<std::string>& other_names() const { return other_names_; }

 private:
  MarkName wanted_;
  uint64_t times_seen_ = 0;
  std::set<std::string> other_names_;
};

}  // namespace vramtrace

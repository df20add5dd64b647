// Memory over time: what each group holds at the plan's moments, and the largest blocks then.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "report/tables.h"
#include "report/timeline_plan.h"

namespace vramtrace::report {

class Timeline {
 public:
  Timeline(const ReportSection& section, const TimelinePlan& plan, GroupTotals& totals,
           Tables& tables);

  // These three take moments in order. This one takes each change that concerns the section, from
  // the first on or from the last that came with its blocks.
  void Add(uint64_t number, const Change& change);
  void Add(uint64_t number, uint64_t time_us, const std::vector<Block>& blocks);
  void Add(const CoarseTimeline::Moment& moment);

  // The moments that matter most, and how many changes on each side of them are all shown.
  const std::set<uint64_t>& centres() const { return in_full_; }
  uint64_t reach() const { return reach_; }

  // A moment is an array of integers, as there are thousands. It begins with what its number, time,
  // bytes, reserved bytes and each band's bytes have changed by. Then come the index, blocks and
  // bytes of each kind whose listing differs from the moment before.
  Json Finish() &&;

 private:
  // The live blocks of one group that have the same contents.
  struct Kind {
    Groups::Id group;
    Block example;
    uint64_t blocks = 0;
    uint64_t bytes = 0;
    std::optional<size_t> index{};
  };

  struct Held {
    bool operator==(const Held&) const = default;

    uint64_t blocks = 0;
    uint64_t bytes = 0;
  };

  void Count(const Block& block, bool added);
  void Clear();
  void Keep(const TimelinePoint& point);
  std::vector<std::pair<size_t, Held>> LargestKinds(bool in_full);
  void ListKinds(bool in_full, std::vector<int64_t>& row);

  const ReportSection& section_;
  const TimelinePlan& plan_;
  Groups& groups_;
  Tables& tables_;
  std::vector<uint64_t> wanted_;  // Numbers of changes, the next one last.
  std::set<uint64_t> in_full_;
  uint64_t reach_ = 0;
  std::vector<Groups::Id> bands_;
  std::vector<uint64_t> band_bytes_;
  absl::flat_hash_map<std::tuple<Groups::Id, uint32_t, Role, NameId>, Kind> kinds_;
  uint64_t time_us_ = 0;
  std::vector<uint64_t> last_figures_;
  std::map<size_t, Held> listed_;  // By index, as the page will know them at the last moment.
  double room_per_weight_ = 0;
  double room_ = 0;  // Bytes of the page. What one moment leaves, the next may take.
  Json moments_ = Json::array();
};

}  // namespace vramtrace::report

// The distinct shapes, or frames, of a trace. The shim's tables are bounded, so it publishes a
// record again, under a new id, once it has forgotten it. Here each is kept once, and has an id of
// its own: that of its place among the distinct ones.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/hash/hash.h>

#include <cstdint>
#include <vector>

#include "trace/fields.h"

namespace vramtrace {

// Of the trace's ids from its first repeat on, the last `kMostIds` are remembered.
template <typename Record, size_t kMostIds>
class Distinct {
 public:
  // Unless `may_repeat`, the record counts as new even if it equals an earlier one.
  void Add(const Record& record, bool may_repeat = true) {
    for (; indexed_ < records_.size(); ++indexed_)
      by_hash_.try_emplace(absl::HashOf(Fields(records_[indexed_])), indexed_ + 1);
    const auto known = may_repeat ? by_hash_.find(absl::HashOf(Fields(record))) : by_hash_.end();
    const bool repeats = known != by_hash_.end() && records_[known->second - 1] == record;
    if (!repeats) records_.push_back(record);
    if (!repeats && later_count_ == 0) {
      ++unchanged_;
      return;
    }
    if (later_.size() < kMostIds) later_.emplace_back();
    later_[later_count_++ % kMostIds] =
        repeats ? known->second : static_cast<uint32_t>(records_.size());
  }

  // Takes an id of the trace's. One that names nothing gives one that names nothing.
  uint32_t IdOf(uint32_t in_trace) const {
    if (in_trace <= unchanged_ || later_count_ == 0) [[likely]]
      return in_trace;
    const uint64_t place = in_trace - unchanged_ - 1;
    return place < later_count_ && later_count_ - place <= kMostIds ? later_[place % kMostIds] : 0;
  }

  const Record* Find(uint32_t id) const {
    return id - 1 < records_.size() ? &records_[id - 1] : nullptr;
  }
  size_t size() const { return records_.size(); }

  void Serialize(auto& archive) { archive(records_, unchanged_, later_count_, later_); }

 private:
  std::vector<Record> records_;
  uint32_t unchanged_ = 0;  // The trace's ids up to this are ours too.
  uint64_t later_count_ = 0;
  std::vector<uint32_t> later_;  // Our ids for the trace's later ones, in a circle.
  absl::flat_hash_map<size_t, uint32_t> by_hash_;
  uint32_t indexed_ = 0;
};

}  // namespace vramtrace

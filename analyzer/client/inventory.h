// Counts the blocks in use that print alike, and how those counts change between a tracker's calls.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <tuple>
#include <vector>

#include "log/log_entry.h"

namespace vramtrace {

class Inventory {
 public:
  explicit Inventory(const Catalog& catalog) : catalog_(catalog) {}

  void OnChange(const Change& change);

  // Both give what came before what went, each largest first. A tracker's first rows are all that
  // is in use.
  std::vector<LogRow> Rows(Device device) { return Sorted(live_[device]); }
  std::vector<LogRow> TakeChanges(uint64_t tracker, Device device);

  void Forget(uint64_t tracker) { trackers_.erase(tracker); }

 private:
  using Counts = absl::flat_hash_map<RowKind, int64_t>;

  static std::vector<LogRow> Sorted(const Counts& counts);
  uint32_t FirstAlike(uint32_t shape);

  const Catalog& catalog_;
  std::map<Device, Counts> live_;
  absl::flat_hash_map<uint64_t, std::map<Device, Counts>> trackers_;
  absl::flat_hash_map<uint32_t, uint32_t> first_alike_;
  absl::flat_hash_map<std::tuple<int32_t, std::string, uint64_t, std::vector<int64_t>>, uint32_t>
      shapes_;
};

}  // namespace vramtrace

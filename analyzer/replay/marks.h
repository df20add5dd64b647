// Marks, and the regions between pairs of them. A region is a stretch of time, so it holds what any
// thread does meanwhile.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "replay/change.h"

namespace vramtrace {

// The live bytes of one layer of one device over a region.
struct RegionUsage {
  int64_t change_bytes() const { return static_cast<int64_t>(end_bytes - start_bytes); }

  uint64_t start_bytes = 0;
  uint64_t end_bytes = 0;
  uint64_t peak_bytes = 0;

  void Serialize(auto& archive) { archive(start_bytes, end_bytes, peak_bytes); }
};

using UsageByLayer = std::array<RegionUsage, kLayers.size()>;

// Who began a region, in rising order of priority where not all can be shown.
enum class RegionOwner { kLibrary, kUsersRange, kUsersRegion };

struct Region {
  std::string name;
  uint64_t serial = 0;
  Event begin;
  SiteId site = 0;
  uint64_t end_us = 0;
  bool is_open = true;
  std::map<Device, UsageByLayer> usage;
  RegionOwner owner = RegionOwner::kUsersRegion;

  void Serialize(auto& archive) {
    archive(name, serial, begin, site, end_us, is_open, usage, owner);
  }
};

struct Mark {
  enum Kind { kPoint, kBegin, kEnd };

  Kind kind = kPoint;
  std::string_view name;  // Valid during the call that it is passed to.
  uint64_t time_us = 0;
  uint32_t thread = 0;
  uint64_t region = 0;  // The same for a begin and its end, and 0 for a point.
  SiteId site = 0;
  uint32_t python_stack = 0;
  const Region* ended = nullptr;
};

// All the regions of one name, on one device.
struct RegionTotals {
  std::string name;
  Device device;
  SiteId site = 0;
  RegionOwner owner = RegionOwner::kUsersRegion;
  uint64_t count = 0;
  std::array<int64_t, kLayers.size()> total_change_bytes{};

  // The following are of the occurrence that had the most in use.
  UsageByLayer usage{};
  uint64_t begin_us = 0;
  uint64_t end_us = 0;
  bool is_open = false;

  void Serialize(auto& archive) {
    archive(name, device, site, owner, count, total_change_bytes, usage, begin_us, end_us, is_open);
  }
};

class Marks {
 public:
  // Beyond this, the line that has the most open regions has its oldest ended.
  static constexpr size_t kMostOpen = 256;

  // Each RegionOwner gets kMostTotals rows. Beyond that a new name is only counted, unless its line
  // has fewer than kTotalsOfEachLine.
  static constexpr size_t kMostTotals = 4096;
  static constexpr size_t kTotalsOfEachLine = 256;

  using AccountMap = std::map<Device, Account>;

  // The accounts' recent peaks must be forgotten after each call. `observer` may be null.
  void Apply(const Event& event, std::string_view label, const Origin& origin,
             const AccountMap& accounts, LedgerObserver* observer);

  // In the order in which they first began. Open regions count up to now.
  std::vector<RegionTotals> Totals(const AccountMap& accounts) const;
  uint64_t regions_left_out() const;

  void Serialize(auto& archive) { archive(open_, regions_begun_, totals_); }

 private:
  struct Table {
    void Add(const Region& region);

    std::vector<std::pair<uint64_t, RegionTotals>> rows;  // With the first one's serial.
    absl::flat_hash_map<std::string, std::vector<size_t>> by_name;
    absl::flat_hash_map<RegionOwner, size_t> owners_rows;
    absl::flat_hash_map<std::pair<RegionOwner, SiteId>, size_t> lines_rows;
    uint64_t left_out = 0;

    void Serialize(auto& archive) { archive(rows, by_name, owners_rows, lines_rows, left_out); }
  };

  std::vector<Region>::iterator LeastWanted();
  void End(std::vector<Region>::iterator region, Mark mark, LedgerObserver* observer);

  std::vector<Region> open_;
  uint64_t regions_begun_ = 0;
  Table totals_;
};

// The nth time that a mark is made, or a region of that name ends.
struct MarkName {
  std::string name;
  uint64_t occurrence = 1;
};

}  // namespace vramtrace

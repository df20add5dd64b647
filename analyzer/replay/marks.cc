#include "replay/marks.h"

#include <algorithm>

namespace vramtrace {
namespace {

constexpr auto kInUse = static_cast<size_t>(Layer::kInUse);

// A device that the region has not met yet had nothing at its start.
void Extend(Region& region, const Marks::AccountMap& accounts) {
  for (const auto& [device, account] : accounts) {
    UsageByLayer& usage = region.usage[device];
    for (size_t layer = 0; layer < usage.size(); ++layer) {
      const Totals& totals = account[kLayers[layer]].totals();
      usage[layer].end_bytes = totals.live_bytes;
      usage[layer].peak_bytes = std::max(usage[layer].peak_bytes, totals.recent_peak_bytes);
    }
  }
}

void Begin(Region& region, const Marks::AccountMap& accounts) {
  for (const auto& [device, account] : accounts) {
    UsageByLayer& usage = region.usage[device];
    for (size_t layer = 0; layer < usage.size(); ++layer) {
      const uint64_t bytes = account[kLayers[layer]].totals().live_bytes;
      usage[layer] = {bytes, bytes, bytes};
    }
  }
}

bool Ends(const Event& end, const Event& begin) {
  return end.stream == begin.stream && end.address == begin.address &&
         (end.address != 0 || end.thread == begin.thread);
}

RegionOwner OwnerOf(const Event& begin, const Origin& origin) {
  if (origin.is_librarys_range) return RegionOwner::kLibrary;
  const bool is_ours =
      begin.stream == protocol::kHeaderMarks || begin.stream == protocol::kPythonMarks;
  return is_ours ? RegionOwner::kUsersRegion : RegionOwner::kUsersRange;
}

}  // namespace

std::vector<Region>::iterator Marks::LeastWanted() {
  absl::flat_hash_map<std::pair<RegionOwner, SiteId>, size_t> counts;
  for (const Region& region : open_) ++counts[{region.owner, region.site}];
  return std::max_element(open_.begin(), open_.end(), [&counts](const Region& a, const Region& b) {
    return counts[{a.owner, a.site}] < counts[{b.owner, b.site}];
  });
}

void Marks::Apply(const Event& event, std::string_view label, const Origin& origin,
                  const AccountMap& accounts, LedgerObserver* observer) {
  const SiteId site = origin.site;
  for (Region& region : open_) Extend(region, accounts);
  Mark mark{Mark::kPoint, label, event.time_us, event.thread, 0, site, event.python_stack};
  if (event.action == Action::kEndRegion) {
    const auto begun = std::find_if(open_.rbegin(), open_.rend(), [&event](const Region& region) {
      return Ends(event, region.begin);
    });
    if (begun != open_.rend()) End(std::prev(begun.base()), mark, observer);
    return;
  }
  if (event.action == Action::kBeginRegion) {
    if (open_.size() == kMostOpen) End(LeastWanted(), mark, observer);
    open_.push_back(
        {std::string(label), ++regions_begun_, event, site, 0, true, {}, OwnerOf(event, origin)});
    Begin(open_.back(), accounts);
    mark.kind = Mark::kBegin;
    mark.region = regions_begun_;
  } else if (label.empty()) {
    return;  // A nameless mark only tells a reader how far the process has come.
  }
  if (observer != nullptr) observer->OnMark(mark);
}

void Marks::End(std::vector<Region>::iterator region, Mark mark, LedgerObserver* observer) {
  region->end_us = mark.time_us;
  region->is_open = false;
  totals_.Add(*region);
  mark.kind = Mark::kEnd;
  mark.name = region->name;
  mark.region = region->serial;
  mark.ended = &*region;
  if (observer != nullptr) observer->OnMark(mark);
  open_.erase(region);
}

void Marks::Table::Add(const Region& region) {
  size_t& of_owner = owners_rows[region.owner];
  size_t& of_line = lines_rows[{region.owner, region.site}];
  if (of_owner >= kMostTotals && of_line >= kTotalsOfEachLine && !by_name.contains(region.name)) {
    ++left_out;
    return;
  }
  if (region.usage.empty()) return;
  std::vector<size_t>& indexes = by_name[region.name];
  for (const auto& [device, usage] : region.usage) {
    auto index = std::find_if(indexes.begin(), indexes.end(), [this, &wanted = device](size_t i) {
      return rows[i].second.device == wanted;
    });
    if (index == indexes.end()) {
      index = indexes.insert(index, rows.size());
      rows.emplace_back(region.serial,
                        RegionTotals{region.name, device, region.site, region.owner});
      ++of_owner;
      ++of_line;
    }
    RegionTotals& totals = rows[*index].second;
    for (size_t layer = 0; layer < usage.size(); ++layer) {
      totals.total_change_bytes[layer] =
          static_cast<int64_t>(static_cast<uint64_t>(totals.total_change_bytes[layer]) +
                               usage[layer].end_bytes - usage[layer].start_bytes);
    }
    if (totals.count++ > 0 && usage[kInUse].peak_bytes <= totals.usage[kInUse].peak_bytes) continue;
    totals.usage = usage;
    totals.begin_us = region.begin.time_us;
    totals.end_us = region.end_us;
    totals.is_open = region.is_open;
  }
}

uint64_t Marks::regions_left_out() const {
  if (open_.empty()) return totals_.left_out;
  Table table = totals_;
  for (const Region& region : open_) table.Add(region);
  return table.left_out;
}

std::vector<RegionTotals> Marks::Totals(const AccountMap& accounts) const {
  Table table = totals_;
  for (Region region : open_) {
    Extend(region, accounts);
    table.Add(region);
  }
  std::stable_sort(table.rows.begin(), table.rows.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<RegionTotals> totals;
  totals.reserve(table.rows.size());
  for (auto& [serial, row] : table.rows) totals.push_back(std::move(row));
  return totals;
}

}  // namespace vramtrace

#include "client/inventory.h"

#include <algorithm>

namespace vramtrace {

// One shape has several ids if its strides differ, or the shim's table has started afresh.
uint32_t Inventory::FirstAlike(uint32_t shape) {
  const Shape* found = catalog_.FindShape(shape);
  if (found == nullptr) return 0;
  const auto [alike, is_new] = first_alike_.try_emplace(shape);
  if (is_new) {
    alike->second =
        shapes_
            .try_emplace({found->dtype, found->dtype_name, found->item_bytes, found->sizes}, shape)
            .first->second;
  }
  return alike->second;
}

void Inventory::OnChange(const Change& change) {
  const Block& block = change.block;
  if (change.kind == Change::kFailed || !block.In(Layer::kInUse)) return;
  RowKind kind = RowKind::Of(change);
  kind.shape = FirstAlike(kind.shape);
  const auto count = [&](Counts& counts) {
    const auto entry = counts.try_emplace(kind).first;
    entry->second += change.kind == Change::kAdded ? 1 : -1;
    if (entry->second == 0) counts.erase(entry);
  };
  count(live_[block.device]);
  for (auto& [tracker, devices] : trackers_) {
    if (const auto changes = devices.find(block.device); changes != devices.end()) {
      count(changes->second);
    }
  }
}

std::vector<LogRow> Inventory::TakeChanges(uint64_t tracker, Device device) {
  const auto [changes, is_first] = trackers_[tracker].try_emplace(device);
  return is_first ? Rows(device) : Sorted(std::exchange(changes->second, {}));
}

std::vector<LogRow> Inventory::Sorted(const Counts& counts) {
  std::vector<LogRow> rows;
  rows.reserve(counts.size());
  for (const auto& [kind, count] : counts) rows.push_back({kind, count});
  const auto order = [](const LogRow& row) {
    const RowKind& kind = row.kind;
    const uint64_t bytes = kind.bytes * static_cast<uint64_t>(std::abs(row.count));
    return std::tuple(row.count < 0, ~bytes, kind.shape, kind.role, kind.name, kind.stream);
  };
  std::sort(rows.begin(), rows.end(),
            [&order](const LogRow& a, const LogRow& b) { return order(a) < order(b); });
  return rows;
}

}  // namespace vramtrace

// The log of one device: nets the consecutive changes of one line into an entry, and prints it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <functional>
#include <string_view>
#include <variant>

#include "log/log_entry.h"
#include "log/repeat_collapser.h"

namespace vramtrace {

struct LogOptions {
  Layer layer = Layer::kInUse;
  bool fold = true;
  uint64_t min_bytes = 0;      // Smaller blocks get no row, and still count in the totals.
  bool between_marks = false;  // An entry ends at a mark, and not with its line.
  bool has_header = true;
};

class DeviceLog : public LedgerObserver {
 public:
  using Output = std::function<void(std::string_view)>;

  DeviceLog(const Replay& replay, Device device, LogOptions options, Output output);
  DeviceLog(const DeviceLog&) = delete;
  DeviceLog& operator=(const DeviceLog&) = delete;

  void OnChange(const Change& change) override;
  void OnMark(const Mark& mark) override;

  // Ends the entry of the line that is under way.
  void CloseEntry();
  uint64_t entries_closed() const { return entries_closed_; }

  // Prints the iterations that are held back for folding.
  void FlushFold() { collapser_.Flush(); }

  // Prints everything, the line that is under way included.
  void Flush();

  // From now on nothing is printed but by PrintLatest, which has only the last `most` entries.
  // Formatting the others would be most of a log's cost.
  void KeepOnlyLatest(size_t most) { most_latest_ = most; }
  void PrintLatest();

  // Call it if the log has not been given the last changes. It then says that some are left out.
  void GoOnAfterGap();

 private:
  using Item = std::variant<LogEntry, Fold>;

  void EmitEntry();
  void Add(Item item);
  void Print(const Item& item);

  const Replay& replay_;
  Device device_;
  LogOptions options_;
  Output output_;
  RepeatCollapser collapser_;
  size_t most_latest_ = 0;
  std::deque<Item> latest_;
  bool has_gap_ = false;  // Before what is printed next.

  LogEntry entry_;
  uint64_t entries_closed_ = 0;
  absl::flat_hash_map<RowKind, size_t> row_indexes_;  // Only for an entry with many rows.
  uint64_t level_before_ = 0;
  uint64_t level_ = 0;
  uint64_t highest_level_ = 0;
};

}  // namespace vramtrace

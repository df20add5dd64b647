#include "log/device_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "format/text.h"

namespace vramtrace {
namespace {

constexpr size_t kRowsSearchedInOrder = 8;

}  // namespace

DeviceLog::DeviceLog(const Replay& replay, Device device, LogOptions options, Output output)
    : replay_(replay),
      device_(device),
      options_(options),
      output_(std::move(output)),
      collapser_([this](const LogEntry& entry) { Add(entry); },
                 [this](const Fold& repeats) { Add(repeats); }) {}

void DeviceLog::OnChange(const Change& change) {
  const Block& block = change.block;
  const Layer layer = options_.layer;
  // What is imported is shown beside what is in use, though it is in no total.
  const bool shown = block.In(layer) || (layer == Layer::kInUse && block.In(Layer::kImported));
  if (block.device != device_ || !shown) return;
  const bool failed = change.kind == Change::kFailed;
  if (block.requested_bytes < options_.min_bytes && !failed) return;
  if (change.site != entry_.site && !options_.between_marks) CloseEntry();

  const RowKind kind = RowKind::Of(change);
  std::vector<LogRow>& rows = entry_.rows;
  size_t index = 0;
  while (index < std::min(rows.size(), kRowsSearchedInOrder) && rows[index].kind != kind) ++index;
  if (index == kRowsSearchedInOrder)
    index = row_indexes_.try_emplace(kind, rows.size()).first->second;
  if (index == rows.size()) rows.push_back({kind, 0});
  rows[index].count += change.kind == Change::kRemoved ? -1 : 1;

  entry_.site = change.site;
  entry_.time_us = change.event.time_us;
  entry_.TakeTotals(change.account);
  level_ = change.account[layer].totals().live_bytes;
  // A free that fails is no temporary.
  if (change.kind == Change::kAdded && change.reason != Change::kFailedFree)
    highest_level_ = std::max(highest_level_, level_);
}

void DeviceLog::OnMark(const Mark& mark) {
  if (!options_.between_marks) return;
  constexpr std::array kWords = {"mark", "start of", "end of"};
  entry_.mark = fmt::format("{} '{}'", kWords.at(mark.kind), Printable(mark.name));
  entry_.site = mark.site;
  entry_.time_us = mark.time_us;
  const auto& accounts = replay_.ledger().accounts();
  if (const auto account = accounts.find(device_); account != accounts.end()) {
    entry_.TakeTotals(account->second);
  }
  EmitEntry();
}

void DeviceLog::CloseEntry() {
  if (!entry_.rows.empty()) EmitEntry();
}

void DeviceLog::EmitEntry() {
  ++entries_closed_;
  LogEntry entry = std::exchange(entry_, {});
  std::erase_if(entry.rows, [](const LogRow& row) { return row.count == 0; });
  if (highest_level_ > std::max(level_before_, level_)) entry.temporary_peak = highest_level_;
  if (!row_indexes_.empty()) row_indexes_.clear();
  level_before_ = level_;
  highest_level_ = 0;
  if (options_.fold && !options_.between_marks) {
    collapser_.Add(std::move(entry));
  } else {
    Add(std::move(entry));
  }
}

void DeviceLog::Flush() {
  CloseEntry();
  FlushFold();
}

void DeviceLog::GoOnAfterGap() {
  Flush();
  PrintLatest();
  has_gap_ = true;
  collapser_.Restart();
  const auto& accounts = replay_.ledger().accounts();
  if (const auto account = accounts.find(device_); account != accounts.end())
    level_before_ = level_ = account->second[options_.layer].totals().live_bytes;
}

void DeviceLog::Add(Item item) {
  if (most_latest_ == 0) return Print(item);
  latest_.push_back(std::move(item));
  if (latest_.size() <= most_latest_) return;
  latest_.pop_front();
  has_gap_ = true;
}

void DeviceLog::PrintLatest() {
  for (const Item& item : std::exchange(latest_, {})) Print(item);
}

void DeviceLog::Print(const Item& item) {
  if (std::exchange(options_.has_header, false))
    output_(FormatLogHeader(replay_.process().start_unix_us));
  if (std::exchange(has_gap_, false)) output_(kLogGap);
  const auto* entry = std::get_if<LogEntry>(&item);
  output_(entry != nullptr ? FormatLogEntry(*entry, replay_, device_)
                           : FormatFold(std::get<Fold>(item)));
}

}  // namespace vramtrace

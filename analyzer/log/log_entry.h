// One entry of a log: the rows of a line, then where it was and the totals after it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "replay/replay.h"

namespace vramtrace {

// Blocks that print alike.
struct RowKind {
  static RowKind Of(const Change& change) {
    const Block& block = change.block;
    const bool failed = change.kind == Change::kFailed;
    return {block.requested_bytes,
            block.role == Role::kTensor ? 0 : block.stream,
            block.shape,
            block.name,
            block.role,
            block.framework,
            failed,
            failed ? change.event.status : int16_t{0}};
  }

  bool operator==(const RowKind&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const RowKind& kind) {
    return Hash::combine(std::move(hash), kind.bytes, kind.stream, kind.shape, kind.name, kind.role,
                         kind.failed, kind.status);
  }

  uint64_t bytes = 0;
  uint64_t stream = 0;
  uint32_t shape = 0;
  NameId name = 0;
  Role role = Role::kDirect;
  FrameworkId framework = kNoFramework;
  bool failed = false;
  int16_t status = 0;  // 0 for a failure that has no vendor's code.
};

struct LogRow {
  bool operator==(const LogRow&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const LogRow& row) {
    return Hash::combine(std::move(hash), row.kind, row.count);
  }

  RowKind kind;
  int64_t count = 0;  // Net, so negative for frees.
};

struct LogEntry {
  void TakeTotals(const Account& account) {
    tensor_bytes = account.tensor_bytes;
    in_use_bytes = account[Layer::kInUse].totals().live_bytes;
    reserved_bytes = account[Layer::kDriver].totals().live_bytes;
  }

  SiteId site = 0;
  std::vector<LogRow> rows;
  uint64_t time_us = 0;
  uint64_t tensor_bytes = 0;
  uint64_t in_use_bytes = 0;
  uint64_t reserved_bytes = 0;
  uint64_t temporary_peak = 0;  // 0 unless the line went above both its start and its end.
  std::string mark = {};
};

// Entries that were left out of the log.
struct Fold {
  size_t period = 0;
  uint64_t repeats = 0;
  uint64_t in_use_before = 0;
  uint64_t in_use_after = 0;
};

inline constexpr std::string_view kLogGap =
    "... entries are left out here; vramtrace log prints all that the trace has ...\n\n";

// The parts of MemTracker's layout.
std::string FormatLogHeader(int64_t unix_us, const LogEntry& totals = {});
std::string FormatRows(const LogEntry& entry, const Replay& replay);
std::string FormatAt(const LogEntry& entry, const Site& site, const ProcessInfo& process);

std::string FormatLogEntry(const LogEntry& entry, const Replay& replay, Device device);
std::string FormatFold(const Fold& fold);

}  // namespace vramtrace

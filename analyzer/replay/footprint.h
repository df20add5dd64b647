// What the driver says that a process holds on a device, set against what the trace explains.
#pragma once

#include <cstdint>
#include <optional>

#include "trace/records.h"

namespace vramtrace {

class Footprint {
 public:
  // The bytes that the driver counts and no call explains: the context, kernels and the like.
  struct Remainder {
    uint64_t bytes = 0;

    bool exact = false;

    void Serialize(auto& archive) { archive(bytes, exact); }
  };

  // What the ledger has when a sample comes.
  struct LedgerState {
    uint64_t reserved = 0;
    uint64_t peak = 0;
    uint64_t back_in_pools = 0;  // Stream-ordered bytes that have been freed since the peak.
    bool freeing = false;        // A free may not have returned yet.
  };

  void Add(const DeviceSample& sample, const LedgerState& ledger);

  void NoteDriverChange() { unchanged_since_ = std::nullopt; }

  // At the peak. It comes from the first settled sample after the peak, or else the last before.
  const std::optional<Remainder>& remainder() const { return remainder_; }

  // The last sample, and the one in which the whole device was fullest. Where the driver has no
  // figure for the process, `process_bytes` is what the trace explains.
  const std::optional<DeviceSample>& latest() const { return latest_; }
  const std::optional<DeviceSample>& fullest() const { return fullest_; }

  // Empty if the driver never told it.
  std::optional<uint64_t> capacity() const {
    if (!fullest_ || fullest_->capacity_bytes == 0) return std::nullopt;
    return fullest_->capacity_bytes;
  }

  void Serialize(auto& archive) {
    archive(unchanged_since_, remainder_, was_settled_, peak_when_sampled_, lowest_, latest_,
            fullest_);
  }

 private:
  // The process's figure in the last sample, if the driver layer has not changed since.
  std::optional<uint64_t> unchanged_since_;
  std::optional<Remainder> remainder_;
  bool was_settled_ = false;
  uint64_t peak_when_sampled_ = 0;
  std::optional<uint64_t> lowest_;
  std::optional<DeviceSample> latest_;
  std::optional<DeviceSample> fullest_;
};

}  // namespace vramtrace

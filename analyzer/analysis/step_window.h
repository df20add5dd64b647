// The lives of a device's blocks for some steps around its peak. Advice replays them with a change.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "replay/ledger.h"

namespace vramtrace {

struct LabelledLife {
  static constexpr uint64_t kLive = UINT64_MAX;

  static LabelledLife Of(const Block& block, uint64_t freed_at) {
    return {block.serial, freed_at, block.bytes, block.shape, block.labels};
  }

  uint64_t serial;
  uint64_t freed_at;  // The last serial before that.
  uint64_t bytes;
  uint32_t shape;
  Labels labels;

  void Serialize(auto& archive) { archive(serial, freed_at, bytes, shape, labels); }
};

// Every block that lived at some time after `first`.
struct Lives {
  uint64_t first = 0;
  std::vector<LabelledLife> blocks = {};

  void Serialize(auto& archive) { archive(first, blocks); }
};

class StepWindow {
 public:
  // So many allocations are kept on each side of the peak.
  static constexpr uint64_t kReach = 12'000;

  void Free(const Block& block, uint64_t now, uint64_t peak_serial) {
    freed_.push_back(LabelledLife::Of(block, now));
    const uint64_t wanted_from = kept_peak_ == peak_serial ? now : peak_serial;
    if (freed_.front().freed_at + kReach >= wanted_from) return;
    first_ = freed_.front().freed_at + 1;
    freed_.pop_front();
  }

  // Taking the lives scans the ledger, so it waits longer if that is large.
  void Allocate(const Ledger& ledger, Device device, uint64_t live_blocks, uint64_t peak_serial) {
    if (kept_peak_ == peak_serial ||
        ledger.last_serial() < peak_serial + std::max(kReach, live_blocks))
      return;
    kept_ = Latest(ledger, device);
    kept_peak_ = peak_serial;
  }

  Lives AroundPeak(const Ledger& ledger, Device device, uint64_t peak_serial) const {
    return kept_peak_ == peak_serial ? kept_ : Latest(ledger, device);
  }

  Lives Latest(const Ledger& ledger, Device device) const {
    Lives lives{first_, {freed_.begin(), freed_.end()}};
    ledger.ForEachBlock([&](const Block& block) {
      if (block.device == device && IsInUse(block.role))
        lives.blocks.push_back(LabelledLife::Of(block, LabelledLife::kLive));
    });
    return lives;
  }

  // Call it for each free that it is not given.
  void Skip(uint64_t now) { first_ = now + 1; }
  size_t size() const { return freed_.size(); }

  void Serialize(auto& archive) { archive(freed_, first_, kept_peak_, kept_); }

 private:
  std::deque<LabelledLife> freed_;
  uint64_t first_ = 0;
  uint64_t kept_peak_ = UINT64_MAX;
  Lives kept_;
};

}  // namespace vramtrace

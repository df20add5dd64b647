#pragma once

#include <map>
#include <optional>
#include <vector>

#include "replay/ledger.h"
#include "replay/loop_watch.h"

namespace vramtrace {

// What the first replay of a process notes beside its ledger. Some of that only spares a view a
// second replay, and may be missing.
class Watch : public LedgerObserver {
 public:
  // A device as it ran out of memory.
  struct Scene {
    uint64_t number = 0;  // Account::out_of_memory.
    uint64_t request_us = 0;
    std::optional<DeviceSample> sample;
    std::vector<Block> blocks;  // In no order.
  };

  explicit Watch(const Ledger* ledger = nullptr) : ledger_(ledger) {}

  void OnChange(const Change& change) override;
  void OnMark(const Mark& /*mark*/) override { ++marks_; }
  bool takes_movements() const override { return true; }
  void OnMovements(std::span<const Movement> movements) override;

  uint64_t changes() const { return changes_; }
  uint64_t marks() const { return marks_; }
  const LoopWatch& loops() const { return loops_; }

  // Null if the device ran out too often for each time to be kept.
  const Scene* LastOutOfMemory(Device device, const Account& at_end) const;

 private:
  void KeepScene(const Change& failure);

  const Ledger* ledger_;
  uint64_t changes_ = 0;
  uint64_t marks_ = 0;
  std::map<Device, Scene> scenes_;
  uint64_t scene_work_ = 0;
  LoopWatch loops_;
};

}  // namespace vramtrace

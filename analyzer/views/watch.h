#pragma once

#include "replay/steps.h"

namespace vramtrace {

// What the first replay of a process notes beside its ledger.
class Watch : public LedgerObserver {
 public:
  void OnChange(const Change& change) override {
    ++changes_;
    saw_python_ = saw_python_ || change.event.python_stack != 0;
    if (IsStepChange(change)) steps_.Add(change);
  }

  void OnMark(const Mark& /*mark*/) override { ++marks_; }

  static bool IsStepChange(const Change& change) {
    return change.kind != Change::kFailed && change.block.In(Layer::kInUse);
  }

  uint64_t changes() const { return changes_; }
  uint64_t marks() const { return marks_; }
  bool saw_python() const { return saw_python_; }
  const StepFinder& steps() const { return steps_; }

 private:
  uint64_t changes_ = 0;
  uint64_t marks_ = 0;
  bool saw_python_ = false;
  StepFinder steps_;
};

}  // namespace vramtrace

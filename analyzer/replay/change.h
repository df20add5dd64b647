// What a replay tells its observer: each block that is added, is removed or fails, and why.
#pragma once

#include "replay/account.h"

namespace vramtrace {

struct Change {
  enum Kind { kAdded, kRemoved, kFailed };
  enum Reason {
    // The program allocated or freed the block, or tried to allocate it.
    kCall,
    // A free failed, so the block comes back. A second pass knows that beforehand, and gives the
    // removal this reason too.
    kFailedFree,
    // These two amend a live block: it is removed as it was, and at once added as it is.
    kDescribed,     // Its shape came late, as with torch.load.
    kReclassified,  // It turned out to be a segment, or took over bytes from an overlapping block.
    kEarlier,       // It was live at the checkpoint where a second pass begins.
  };

  // Only these count as allocations, frees and failures.
  bool is_call() const { return reason == kCall; }
  bool is_allocation() const { return kind == kAdded && is_call(); }
  bool is_amendment() const { return reason == kDescribed || reason == kReclassified; }
  // Whether an allocator's own books show it.
  bool reaches_allocator() const {
    return is_call() || reason == kReclassified || reason == kEarlier;
  }

  Kind kind;
  Reason reason;
  const Block& block;
  const Account& account;  // After the change.
  SiteId site;             // The event's line: for a free, the line that frees.
  const Event& event;
  // The sums of the block's line after the change. Null unless a block in use came or went.
  const LineTotals* line = nullptr;
};

struct Mark;

class LedgerObserver {
 public:
  virtual ~LedgerObserver() = default;
  virtual void OnChange(const Change& change) = 0;
  virtual void OnMark(const Mark& /*mark*/) {}
  virtual void OnPass(const Event& /*event*/) {}
  // Each block that a walk found, and then with null the walk's end.
  virtual void OnWalk(const Event& /*event*/, const Block* /*kept*/) {}
};

}  // namespace vramtrace

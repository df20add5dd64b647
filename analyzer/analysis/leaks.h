// What grows with a program's steps, and what is never freed?
#pragma once

#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "analysis/analysis.h"
#include "analysis/host_growth.h"
#include "analysis/telling_frame.h"

namespace vramtrace {

// The blocks of one line that stay, and none of its others.
struct Leak {
  bool grows() const { return kind != LeakKind::kUnfreed; }
  bool is_alarm() const { return grows() && !is_minor; }
  auto severity() const { return std::tuple(is_alarm(), grows(), device.has_priority(), bytes); }

  LeakKind kind = LeakKind::kGrowing;
  Device device;
  SiteId site = 0;
  std::optional<TellingFrame> frame = {};
  uint64_t blocks = 0;
  uint64_t bytes = 0;
  Block largest = {};
  std::vector<BlockSum> parts = {};  // By stack and shape.
  std::vector<Keeper> keepers = {};

  // These are for the loop that it grows with.
  uint64_t bytes_per_step = 0;
  uint64_t steps = 0;
  bool is_per_epoch = false;  // That loop goes round another.
  // With all that grows on the device in that loop. Empty if the capacity is not known.
  std::optional<uint64_t> steps_until_full = {};
  bool is_minor = false;
};

struct Leaks {
  enum Verdict { kNothingGrows, kCannotTell, kGrowing };

  const Leak* alarm() const {
    return !lines.empty() && lines.front().is_alarm() ? &lines.front() : nullptr;
  }
  std::optional<uint64_t> host_bytes_per_step() const {
    return host && host->is_certain ? std::optional(host->bytes_per_step) : std::nullopt;
  }
  Verdict verdict() const;
  // A helper is shown only if it leaks.
  bool is_shown() const { return !process->is_helper || verdict() == kGrowing; }

  const ProcessAnalysis* process;
  std::optional<uint64_t> steps = {};  // Of the main loop.
  std::vector<Leak> lines = {};        // The worst first.
  std::vector<Leak> undecided = {};    // They have gained, but too seldom to tell. None is minor.
  std::optional<HostGrowth> host = {};
};

Leaks FindLeaks(const ProcessAnalysis& process, const UserCode& user_code);

// Of every process, the worst first.
std::vector<Leaks> FindLeaks(const Analysis& analysis);

}  // namespace vramtrace

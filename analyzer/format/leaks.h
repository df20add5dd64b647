// Growth in words, and as JSON. Every view says the same of it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/leaks.h"
#include "format/json.h"
#include "format/terminal.h"

namespace vramtrace {

// "GROWING over 40 steps; at this rate cuda:0 is full after about 7,400 more"
std::string FormatLeakTitle(const Leak& leak);
// "+2.0 MiB a step"
std::string FormatRate(const Leak& leak);
// For leaks of one kind, the worst first: what keeps them and what to change. It names `limit`
// keepers.
std::vector<std::string> FormatLeakAdvice(std::span<const Leak> leaks,
                                          const ProcessAnalysis& process, size_t limit);
// "called from train.py:20"
std::string FormatTellingFrame(const TellingFrame& frame, const ProcessInfo& process);

// Each kind of growth that raises an alarm, with at most `limit` lines. Empty if there is none.
std::string FormatAlarms(const Leaks& leaks, size_t limit, Style style);
// For a process that has none: that nothing grows, or why that cannot be told.
std::string FormatNoAlarm(const Leaks& leaks);

std::string FormatLeakTable(const std::vector<Leak>& leaks, const Replay& replay, size_t limit);

// The rows of all those processes, the worst first.
json::Json LeakRows(const std::vector<Leaks>& all);
json::Json LoopRow(const Leaks& leaks);

}  // namespace vramtrace

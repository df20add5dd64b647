// Why more is reserved than is in use, in words and as JSON.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "analysis/reserved.h"
#include "format/json.h"

namespace vramtrace {

// Bytes, and what they are.
using Parts = std::vector<std::pair<uint64_t, std::string>>;

// One part for each reason that has bytes, largest first.
Parts CacheParts(const Cache& cache, const Replay& replay);

// What to change about the cache's main reason, or about much rounding. Empty if nothing would
// help.
std::string FormatCacheAdvice(const Cache& cache, Cache::Reason reason);
std::string FormatReservedAdvice(const Reserved& reserved);

// "12.0 MiB from train.py:9 pins a segment of 300.0 MiB"
std::string FormatPin(const PinnedSegment& segment, const Replay& replay);

json::Json CacheJson(const Cache& cache, const Replay& replay);
json::Json ReservedJson(const Reserved& reserved);

}  // namespace vramtrace

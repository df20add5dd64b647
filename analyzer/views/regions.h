// What did each region begin with, end with and reach? And which processes came to a mark?
#pragma once

#include <string>
#include <vector>

#include "views/analysis.h"

namespace vramtrace {

// Those of the selected devices.
std::vector<RegionTotals> SelectedRegions(const ProcessAnalysis& process);

// Empty if the device has none.
std::string FormatRegions(const ProcessAnalysis& process, Device device, Layer layer);

// With Selection::until, drops the processes that never got there. Throws if none did.
void KeepThoseAtMark(Analysis& analysis);

}  // namespace vramtrace

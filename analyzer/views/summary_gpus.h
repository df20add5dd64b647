// The summary's part for GPUs that several processes share, and for memory on the wrong GPU.
#pragma once

#include <string>
#include <vector>

#include "analysis/gpus.h"
#include "format/terminal.h"

namespace vramtrace {

// Each gives nothing if there is nothing to say.
std::string FormatGpuTable(const std::vector<GpuUsers>& gpus);
std::string FormatMisplaced(const std::vector<GpuUsers>& gpus, Style style);

}  // namespace vramtrace

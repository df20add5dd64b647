// What makes up the figure that nvidia-smi shows?
#pragma once

#include <string>

#include "replay/replay.h"

namespace vramtrace {

// The process's memory on one GPU at its peak, part by part.
std::string FormatSplit(Device device, const Account& account, const Sites& sites);

}  // namespace vramtrace

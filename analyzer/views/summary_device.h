// The summary's part for one device: its peak, lines and regions, and what makes up the figure that
// nvidia-smi shows.
#pragma once

#include <string>

#include "analysis/process_device.h"
#include "format/terminal.h"

namespace vramtrace {

std::string FormatDevice(const ProcessDevice& device, bool with_lines, Style style);

}  // namespace vramtrace

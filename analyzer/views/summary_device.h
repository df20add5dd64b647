// The summary's part for one device: its peak, lines and regions, and what makes up the figure that
// nvidia-smi shows.
#pragma once

#include <string>

#include "analysis/process_device.h"
#include "format/terminal.h"

namespace vramtrace {

// How much the summary leaves out, to fit a screen. Each level leaves out what those before it do.
enum class Brevity {
  kFull,
  kShortSides,   // Pinned memory and the CPU get one line beside a GPU, and so does the driver's
                 // figure.
  kShortTables,  // Fewer lines, and no counts.
  kVerdicts,     // A device that has a verdict gets only its peak.
};

struct DeviceOptions {
  Brevity brevity = Brevity::kFull;
  bool is_beside_gpu = false;
  bool has_verdict = false;
  bool is_most_pressed = false;  // It alone gets advice.
  const UserCode* user_code = nullptr;
};

std::string FormatDevice(const ProcessDevice& device, const DeviceOptions& options, Style style);

}  // namespace vramtrace

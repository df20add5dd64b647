// Lists NVIDIA's and AMD's GPUs for the survey of the machine, by asking their libraries.
#pragma once

#include "system/machine.h"

namespace vramtrace {

// Numbers the GPUs as a program would find them, and adds a note for each library that is missing.
void AddVendorGpus(Machine& machine);

}  // namespace vramtrace

#pragma once

#include "system/machine.h"

namespace vramtrace {

// Adds the GPUs that NVIDIA's and AMD's libraries know, numbered as a program would find them.
void AddVendorGpus(Machine& machine);

}  // namespace vramtrace

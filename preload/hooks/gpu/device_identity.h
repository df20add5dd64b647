// Tells the collector which physical GPU each device index means, so that it can sample the
// driver's own figures.
#pragma once

#include <cstdint>

#include "hooks/gpu/hook_table.h"

namespace vramtrace::shim::gpu {

// Publishes the identity of the device with this index, once for each process. Call it after an
// allocation on that device has succeeded.
void IdentifyDevice(Call call, int16_t index);

}  // namespace vramtrace::shim::gpu

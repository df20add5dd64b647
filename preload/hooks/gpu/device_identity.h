#pragma once

#include <cstdint>

#include "hooks/gpu/hook_table.h"

namespace vramtrace::shim::gpu {

// Publishes, once, which physical device has this index in this process, so that the collector can
// sample it. For use after an allocation on it has succeeded.
void IdentifyDevice(Call call, int16_t index);

}  // namespace vramtrace::shim::gpu

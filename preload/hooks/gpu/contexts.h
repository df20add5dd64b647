// Tells which context owns an allocation, so that the replay can free the block when that context
// ends.
#pragma once

#include <cstdint>

#include "hooks/gpu/hook_table.h"

namespace vramtrace::shim::gpu {

// The context whose destruction would free the block that has just been allocated, or 0.
uint32_t OwningContext(Call call, const protocol::Event& allocation);

}  // namespace vramtrace::shim::gpu

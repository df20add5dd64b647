// Adds the two pseudo-frames of a stack that is too deep. protocol/left_out_frames.h explains them.
#pragma once

#include "protocol/left_out_frames.h"
#include "stacks/frames.h"
#include "stacks/python_code.h"

namespace vramtrace::shim {

// Both return the id of the longer stack, or 0 on failure.
inline uint32_t PushLeftOut(uint32_t outer_end) {
  return PushFrame(outer_end, InternPseudoCode(protocol::kLeftOutFile, ""), 0);
}

inline uint32_t PushLeftOutCount(uint32_t stack, size_t count) {
  return PushFrame(stack, InternPseudoCode(protocol::kLeftOutCountFile, ""),
                   static_cast<uint32_t>(count));
}

}  // namespace vramtrace::shim

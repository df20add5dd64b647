// With --ops, a Python stack has frames that stand for no Python code. From the innermost out:
//
//   an operator    its code's function is the name, such as "aten::mm"
//   the forward call's frames, and then a marker    only for an allocation of the backward pass;
//                  the marker's function is the node's name, such as "AddmmBackward0"
//   the frames that the stack would have without --ops
#pragma once

namespace vramtrace::protocol {

// What their codes have for a file.
inline constexpr const char* kOperatorFile = "<vramtrace operator>";
inline constexpr const char* kForwardMarkerFile = "<vramtrace forward>";

}  // namespace vramtrace::protocol

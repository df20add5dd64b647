// The pseudo-frames that --ops adds to a Python stack. From the innermost out, the stack has:
//
//   an operator    its code's function is the name, such as "aten::mm"
//   the forward call's frames, and then a marker    only for an allocation of the backward pass;
//                  the marker's function is the node's name, such as "AddmmBackward0"
//   the frames that the stack would have without --ops
#pragma once

namespace vramtrace::protocol {

// The file names that mark the two kinds of pseudo-frame.
inline constexpr const char* kOperatorFile = "<vramtrace operator>";
inline constexpr const char* kForwardMarkerFile = "<vramtrace forward>";

}  // namespace vramtrace::protocol

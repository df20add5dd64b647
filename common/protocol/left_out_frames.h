// A stack that is too deep keeps its two ends, and gets two frames that stand for no code. One
// takes the place of those that are left out. The other is innermost, and has their number for a
// line: there, a recursion needs one new frame for each depth, and not a new stack.
#pragma once

namespace vramtrace::protocol {

// What their codes have for a file.
inline constexpr const char* kLeftOutFile = "<vramtrace left out>";
inline constexpr const char* kLeftOutCountFile = "<vramtrace count>";

}  // namespace vramtrace::protocol

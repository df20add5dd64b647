// How a stack that is too deep is recorded. It keeps its two ends, and gets two pseudo-frames. One
// stands in the middle, for the frames that are left out. The other is the innermost frame, and its
// line is the number left out. Keeping the number there means that each further level of a
// recursion adds one frame to the tree, and not a whole new stack.
#pragma once

namespace vramtrace::protocol {

// The file names that mark the two pseudo-frames.
inline constexpr const char* kLeftOutFile = "<vramtrace left out>";
inline constexpr const char* kLeftOutCountFile = "<vramtrace count>";

}  // namespace vramtrace::protocol

// What a frame's library and function say about an allocation, for the vendors' and the system's
// code. frameworks.h has the frameworks.
#pragma once

#include <string>
#include <string_view>

namespace vramtrace {

// Whether the library only passes calls on: the driver, a runtime or the system.
bool ForwardsAllocations(std::string_view module);

// A function of the CUDA runtime's that allocates or frees, which a static one shows on the stack.
bool IsRuntimeEntry(std::string_view function);

bool IsCommunicationLibrary(std::string_view module);

// libc's exit, under either of its names.
bool IsExit(std::string_view function);

// "NCCL" or "cuBLAS" for a library that people know by such a name, or else its file's name.
std::string LibraryName(std::string_view module);

// A Python file that opens ranges and regions only for its callers.
bool ForwardsRanges(std::string_view file);

}  // namespace vramtrace

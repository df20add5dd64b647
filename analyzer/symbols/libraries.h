// What a native frame's library and function say about an allocation.
#pragma once

#include <string>
#include <string_view>

namespace vramtrace {

// The driver, a runtime or the system: whatever only passes a call on.
bool ForwardsAllocations(std::string_view module);

// A function of the CUDA runtime's that allocates or frees, which a static one shows on the stack.
bool IsRuntimeEntry(std::string_view function);

// libc's exit, under either of its names.
bool IsExit(std::string_view function);

// "NCCL" or "cuBLAS" for a library that people know by such a name, or else its file's name.
std::string LibraryName(std::string_view module);

// The library that holds PyTorch's caching allocator.
bool IsFrameworkAllocator(std::string_view module);

// Where that allocator calls the driver itself when its cache is off.
bool BypassesCache(std::string_view function);

// PyTorch's GPU kernels, and the libraries that they call, take scratch memory straight from its
// allocator. This is about the first frame outside that allocator.
bool TakesWorkspaces(std::string_view module, std::string_view function);

// The allocator of JAX and TensorFlow takes one large block, and reports nothing of what it holds.
bool TakesArenas(std::string_view function);

// The setting that makes that library allocate each buffer by itself.
std::string_view ArenaSetting(std::string_view library);

// A Python file that opens ranges and regions only for its callers.
bool ForwardsRanges(std::string_view file);

}  // namespace vramtrace

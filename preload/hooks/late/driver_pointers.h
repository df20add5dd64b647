// A library that has looked up CUDA's driver functions keeps pointers to them, as every CUDA
// runtime does, and PyTorch for expandable segments. Those in its static data are found by their
// values, and replaced with the wrappers that it would have been given. Those on the heap are not.
#pragma once

#include "loader/elf_module.h"

namespace vramtrace::shim::late {

// These two learn the values. The resolver may give other addresses than the exports have. Asking
// it is not safe inside a hook, whose caller may be the driver. The second needs the SlowLock.
void AskDriversResolver();
void NoteDriversExports();

// Whether a module that imports this can have such pointers.
bool FindsDriverFunctions(const char* import);

// It needs the SlowLock.
void WrapDriverPointers(const ElfModule& module);

// Whether PyTorch's pointer to cuMemCreate was found.
bool SeesExpandableSegments();

}  // namespace vramtrace::shim::late

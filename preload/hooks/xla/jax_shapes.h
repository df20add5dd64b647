// Gives JAX's blocks their shapes and lines, by hooks in the table of functions through which JAX
// calls its plugin.
#pragma once

#include "loader/elf_module.h"

namespace vramtrace::shim::xla {

// `api` is what the plugin's GetPjrtApi returned.
void RecordShapesThrough(void* api, const ElfModule& plugin);

}  // namespace vramtrace::shim::xla

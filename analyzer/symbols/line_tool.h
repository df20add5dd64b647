// Gets lines from atos or llvm-symbolizer, for libdw does not read Mach-O.
#pragma once

#include <memory>

#include "base/file.h"
#include "symbols/module_symbols.h"

namespace vramtrace {

// atos reads a dSYM, or a program's debug map. llvm-symbolizer reads only the first. They give
// only frames that have a line, and throw an Error if the tool fails.
std::unique_ptr<ModuleSymbols> StartAtos(const Path& file, const char* architecture);
std::unique_ptr<ModuleSymbols> StartLlvmSymbolizer(const Path& file, const char* architecture);

}  // namespace vramtrace

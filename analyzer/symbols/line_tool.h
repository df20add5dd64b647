// Gets a Mach-O file's lines from atos or llvm-symbolizer, because libdw reads only ELF.
#pragma once

#include <memory>

#include "base/file.h"
#include "symbols/module_symbols.h"

namespace vramtrace {

// atos reads a dSYM or a program's debug map, and llvm-symbolizer only a dSYM. Look-ups give only
// frames that have a line, and throw an Error if the tool fails.
std::unique_ptr<ModuleSymbols> StartAtos(const Path& file, const char* architecture);
std::unique_ptr<ModuleSymbols> StartLlvmSymbolizer(const Path& file, const char* architecture);

}  // namespace vramtrace

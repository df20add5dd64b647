// Gets lines from atos or llvm-symbolizer, for libdw does not read Mach-O.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/file.h"
#include "trace/records.h"

namespace vramtrace {

// Failures throw an Error.
class LineTool {
 public:
  virtual ~LineTool() = default;

  // Innermost first, and only those with a line.
  virtual std::vector<Symbol> LookUp(uint64_t address) = 0;
};

// atos reads a dSYM, or a program's debug map. llvm-symbolizer reads only the first.
std::unique_ptr<LineTool> StartAtos(const Path& file, const char* architecture);
std::unique_ptr<LineTool> StartLlvmSymbolizer(const Path& file, const char* architecture);

}  // namespace vramtrace

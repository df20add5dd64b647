#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "trace/records.h"

namespace vramtrace {

// The functions and lines of one executable or library.
class ModuleSymbols {
 public:
  virtual ~ModuleSymbols() = default;

  // `address` is the file's own virtual address. Innermost first; empty if nothing is known.
  virtual std::vector<Symbol> LookUp(uint64_t address) = 0;
};

// Each gives nothing for a file that is not the one that was loaded. The first is Linux's alone,
// and the second returns null for a file of another format.
std::unique_ptr<ModuleSymbols> OpenElf(const Module& loaded);
std::unique_ptr<ModuleSymbols> OpenMachO(const Module& loaded);

}  // namespace vramtrace

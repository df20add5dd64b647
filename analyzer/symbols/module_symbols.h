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

// Each returns null unless it finds a file of its format with that build id. The first is Linux's
// alone.
std::unique_ptr<ModuleSymbols> OpenElf(const Module& loaded);
std::unique_ptr<ModuleSymbols> OpenMachO(const Module& loaded);

}  // namespace vramtrace

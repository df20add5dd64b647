// Looks up the functions and lines of one executable or library, whatever its file format.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "trace/records.h"

namespace vramtrace {

class ModuleSymbols {
 public:
  virtual ~ModuleSymbols() = default;

  // Returns the function at the address, then each that it was inlined into; or none if nothing is
  // known. `address` is a virtual address in the file, without the load bias.
  virtual std::vector<Symbol> LookUp(uint64_t address) = 0;
};

// Each returns null unless it finds a file of its format with the module's build id. OpenElf exists
// only on Linux.
std::unique_ptr<ModuleSymbols> OpenElf(const Module& loaded);
std::unique_ptr<ModuleSymbols> OpenMachO(const Module& loaded);

}  // namespace vramtrace

// Finds symbols that a library does not export, in the symbol table of its file.
#pragma once

#include <cstddef>
#include <span>

#include "loader/elf_module.h"

namespace vramtrace::shim {

struct WantedSymbol {
  const char* name;
  void* address = nullptr;  // In this process. It stays null if the symbol is not there.
  size_t bytes = 0;
};

// Reads the whole table, which is slow. The file may have been replaced since it was loaded, so the
// caller must check what it gets against memory. It needs the side stack.
void FindInSymbolTable(const ElfModule& module, const void* inside, std::span<WantedSymbol> wanted);

}  // namespace vramtrace::shim

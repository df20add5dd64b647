#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <map>
#include <vector>

#include "symbols/range_index.h"
#include "trace/records.h"

namespace vramtrace {

// Lines and inlined calls from one module's DWARF. libdw's own look-ups need .debug_aranges, which
// Clang omits, and search a whole unit for each address, so this keeps indexes of its own.
class DebugInfo {
 public:
  explicit DebugInfo(Dwarf* dwarf);

  bool empty() const { return units_.empty(); }

  // Innermost first; empty if the address has no line.
  std::vector<Symbol> LookUp(uint64_t address);

 private:
  const RangeIndex<Dwarf_Die>& FunctionsOf(Dwarf_Die unit);

  RangeIndex<Dwarf_Die> units_;
  std::map<const void*, RangeIndex<Dwarf_Die>> functions_;
};

}  // namespace vramtrace

// Looks up lines and inlined calls in one module's DWARF. It keeps indexes of its own, because
// libdw's look-ups need .debug_aranges, which Clang omits, and search a whole unit for each
// address.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <map>
#include <vector>

#include "symbols/range_index.h"
#include "trace/records.h"

namespace vramtrace {

class DebugInfo {
 public:
  explicit DebugInfo(Dwarf* dwarf);

  bool empty() const { return units_.empty(); }

  // The function at the address, then each that it was inlined into. Empty if it has no line.
  std::vector<Symbol> LookUp(uint64_t address);

 private:
  const RangeIndex<Dwarf_Die>& FunctionsOf(Dwarf_Die unit);

  RangeIndex<Dwarf_Die> units_;
  std::map<const void*, RangeIndex<Dwarf_Die>> functions_;
};

}  // namespace vramtrace

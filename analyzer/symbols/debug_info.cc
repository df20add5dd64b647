#include "symbols/debug_info.h"

#include <dwarf.h>

#include "symbols/names.h"

namespace vramtrace {
namespace {

void AddRanges(Dwarf_Die die, RangeIndex<Dwarf_Die>& index) {
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &begin, &end)) > 0;) {
    index.Add(begin, end, die);
  }
}

template <typename Visit>
void ForEachChild(Dwarf_Die parent, Visit visit) {
  Dwarf_Die child;
  if (dwarf_child(&parent, &child) != 0) return;
  do {
    visit(child);
  } while (dwarf_siblingof(&child, &child) == 0);
}

const char* Text(Dwarf_Die die, unsigned int attribute) {
  Dwarf_Attribute value;
  return dwarf_formstring(dwarf_attr_integrate(&die, attribute, &value));
}

Dwarf_Word Number(Dwarf_Die die, unsigned int attribute) {
  Dwarf_Attribute value;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&die, attribute, &value), &number);
  return number;
}

std::string FunctionName(Dwarf_Die die) {
  for (const unsigned int attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
    if (const char* name = Text(die, attribute)) return ShortFunctionName(name);
  }
  return {};
}

std::string SourcePath(Dwarf_Die unit, const char* file) {
  const char* directory = Text(unit, DW_AT_comp_dir);
  return file == nullptr ? "" : AbsoluteSourcePath(file, directory != nullptr ? directory : "");
}

// Appends the inlined calls inside `scope` that cover the address, outermost first.
void FindInlined(Dwarf_Die scope, uint64_t address, std::vector<Dwarf_Die>& calls) {
  bool found = false;
  ForEachChild(scope, [&](Dwarf_Die child) {
    const int tag = dwarf_tag(&child);
    if (found || tag == DW_TAG_subprogram || dwarf_haspc(&child, address) != 1) return;
    found = true;
    if (tag == DW_TAG_inlined_subroutine) calls.push_back(child);
    FindInlined(child, address, calls);
  });
}

}  // namespace

DebugInfo::DebugInfo(Dwarf* dwarf) {
  Dwarf_Die unit;
  for (Dwarf_CU* at = nullptr;
       dwarf_get_units(dwarf, at, &at, nullptr, nullptr, &unit, nullptr) == 0;) {
    AddRanges(unit, units_);
  }
  units_.Sort();
}

const RangeIndex<Dwarf_Die>& DebugInfo::FunctionsOf(Dwarf_Die unit) {
  const auto [entry, is_new] = functions_.try_emplace(unit.addr);
  RangeIndex<Dwarf_Die>& index = entry->second;
  if (!is_new) return index;
  // With -gsplit-dwarf, the functions are in a second unit.
  Dwarf_Die split{};
  dwarf_cu_info(unit.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
  // Functions can be anywhere: a lambda's is inside a class inside a function.
  for (std::vector<Dwarf_Die> pending = {split.addr != nullptr ? split : unit}; !pending.empty();) {
    Dwarf_Die die = pending.back();
    pending.pop_back();
    if (dwarf_tag(&die) == DW_TAG_subprogram) AddRanges(die, index);
    ForEachChild(die, [&pending](Dwarf_Die child) { pending.push_back(child); });
  }
  index.Sort();
  return index;
}

std::vector<Symbol> DebugInfo::LookUp(uint64_t address) {
  const Dwarf_Die* found = units_.Find(address);
  if (found == nullptr) return {};
  Dwarf_Die unit = *found;
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address);
  int line = 0;
  if (row == nullptr || dwarf_lineno(row, &line) != 0) return {};
  std::vector<Symbol> symbols = {
      {"", SourcePath(unit, dwarf_linesrc(row, nullptr, nullptr)), static_cast<uint32_t>(line)}};

  const Dwarf_Die* function = FunctionsOf(unit).Find(address);
  if (function == nullptr) return symbols;
  std::vector<Dwarf_Die> calls;
  FindInlined(*function, address, calls);
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  for (auto call = calls.rbegin(); call != calls.rend(); ++call) {
    symbols.back().function = FunctionName(*call);
    symbols.push_back(
        {"",
         SourcePath(unit, dwarf_filesrc(files, Number(*call, DW_AT_call_file), nullptr, nullptr)),
         static_cast<uint32_t>(Number(*call, DW_AT_call_line))});
  }
  symbols.back().function = FunctionName(*function);
  return symbols;
}

}  // namespace vramtrace

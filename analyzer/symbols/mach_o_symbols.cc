// The ModuleSymbols of a Mach-O module: names from its symbol table, and lines from an external
// tool.
#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/error.h"
#include "symbols/line_tool.h"
#include "symbols/mach_o_file.h"
#include "symbols/module_symbols.h"
#include "symbols/names.h"
#include "symbols/range_index.h"

namespace vramtrace {
namespace {

// The DWARF file in the bundle that dsymutil leaves beside the module, unless that is stale.
std::optional<Path> FindDsym(const Module& loaded) {
  const Path dwarf =
      Path(loaded.path + ".dSYM/Contents/Resources/DWARF") / Path(loaded.path).filename();
  return MachOFile::Open(dwarf, loaded.build_id) ? std::optional(dwarf) : std::nullopt;
}

// Whether any object file of the debug map exists here. A module that was built on another machine
// still names them.
bool HasObjects(const MachOTables& tables) {
  return std::any_of(tables.objects.begin(), tables.objects.end(), [](const std::string& object) {
    std::error_code error;
    const size_t member = object.ends_with(')') ? object.rfind('(') : std::string::npos;
    return std::filesystem::exists(object.substr(0, member), error);
  });
}

class MachOSymbols : public ModuleSymbols {
 public:
  MachOSymbols(const Module& loaded, const MachOFile& file)
      : path_(loaded.path), tables_(file.ReadTables()) {
    for (const MachOTables::Function& function : tables_.functions) {
      functions_.Add(function.begin, function.end, function.symbol.c_str());
    }
    functions_.Sort();
    try {
      StartTool(FindDsym(loaded), file.architecture());
    } catch (const Error& error) {
      GiveUpOnLines(error);
    }
  }

  std::vector<Symbol> LookUp(uint64_t address) override {
    std::vector<Symbol> symbols;
    try {
      if (lines_ != nullptr) symbols = lines_->LookUp(address);
    } catch (const Error& error) {
      GiveUpOnLines(error);
    }
    if (const char* const* name = functions_.Find(address)) {
      if (symbols.empty()) symbols.emplace_back();
      symbols.back().function = ShortFunctionName(*name);
    }
    return symbols;
  }

 private:
  void StartTool(const std::optional<Path>& dsym, const char* architecture) {
    if (!dsym && !HasObjects(tables_)) return;
    try {
      lines_ = StartAtos(dsym.value_or(path_), architecture);
    } catch (const Error&) {
      if (!dsym) throw;
      lines_ = StartLlvmSymbolizer(*dsym, architecture);
    }
  }

  void GiveUpOnLines(const Error& cause) {
    spdlog::warn("no lines for {} from atos or llvm-symbolizer: {}", path_.native(), cause.what());
    lines_ = nullptr;
  }

  Path path_;
  MachOTables tables_;
  RangeIndex<const char*> functions_;
  std::unique_ptr<ModuleSymbols> lines_;
};

}  // namespace

std::unique_ptr<ModuleSymbols> OpenMachO(const Module& loaded) try {
  const std::optional<MachOFile> file = MachOFile::Open(loaded.path, loaded.build_id);
  return file ? std::make_unique<MachOSymbols>(loaded, *file) : nullptr;
} catch (const Error& error) {
  spdlog::warn("no symbols for {}: {}", loaded.path, error.what());
  return nullptr;
}

}  // namespace vramtrace

#include <elfutils/libdwfl.h>

#include <optional>

#include "base/file.h"
#include "symbols/debug_info.h"
#include "symbols/module_symbols.h"
#include "symbols/names.h"
#include "symbols/range_index.h"

namespace vramtrace {
namespace {

class ElfSymbols : public ModuleSymbols {
 public:
  explicit ElfSymbols(const Module& loaded) {
    std::error_code error;
    if (dwfl_ == nullptr || !std::filesystem::is_regular_file(loaded.path, error)) return;
    // At base 0, addresses are the file's own virtual addresses.
    Dwfl_Module* module = dwfl_report_elf(dwfl_.get(), "", loaded.path.c_str(), -1, 0, true);
    dwfl_report_end(dwfl_.get(), nullptr, nullptr);
    if (module == nullptr || BuildId(module) != loaded.build_id) return;

    // dwfl_module_addrname scans every symbol for each address, and libtorch has half a million.
    for (int i = 1, count = dwfl_module_getsymtab(module); i < count; ++i) {
      GElf_Sym symbol;
      GElf_Addr address = 0;
      const char* name =
          dwfl_module_getsym_info(module, i, &symbol, &address, nullptr, nullptr, nullptr);
      if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC) {
        functions_.Add(address, address + symbol.st_size, name);
      }
    }
    functions_.Sort();
    if (Dwarf* dwarf = dwfl_module_getdwarf(module, &dwarf_bias_)) debug_info_.emplace(dwarf);
  }

  std::vector<Symbol> LookUp(uint64_t offset) override {
    std::vector<Symbol> symbols;
    if (debug_info_) symbols = debug_info_->LookUp(offset - dwarf_bias_);
    if (const char* const* name = functions_.Find(offset)) {
      if (symbols.empty()) symbols.emplace_back();
      // DWARF has only the bare name of a function with internal linkage.
      if (symbols.back().function.empty() || std::string_view(*name).starts_with("_Z")) {
        symbols.back().function = ShortFunctionName(*name);
      }
    }
    return symbols;
  }

 private:
  static std::string BuildId(Dwfl_Module* module) {
    const unsigned char* bytes = nullptr;
    GElf_Addr address = 0;
    const int size = dwfl_module_build_id(module, &bytes, &address);
    return size > 0 ? std::string(bytes, bytes + size) : "";
  }

  static constexpr Dwfl_Callbacks kCallbacks = {.find_elf = dwfl_build_id_find_elf,
                                                .find_debuginfo = dwfl_standard_find_debuginfo,
                                                .section_address = dwfl_offline_section_address,
                                                .debuginfo_path = nullptr};

  std::unique_ptr<Dwfl, decltype(&dwfl_end)> dwfl_{dwfl_begin(&kCallbacks), dwfl_end};
  RangeIndex<const char*> functions_;
  std::optional<DebugInfo> debug_info_;
  Dwarf_Addr dwarf_bias_ = 0;
};

}  // namespace

std::unique_ptr<ModuleSymbols> OpenElf(const Module& loaded) {
  return std::make_unique<ElfSymbols>(loaded);
}

}  // namespace vramtrace

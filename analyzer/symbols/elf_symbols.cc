// The ModuleSymbols of an ELF module, from its own file or from a separate debug file.
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <optional>

#include "host/settings.h"
#include "symbols/debug_info.h"
#include "symbols/elf_file.h"
#include "symbols/module_symbols.h"
#include "symbols/names.h"

namespace vramtrace {
namespace {

std::vector<Path> DebugFolders() {
  std::vector<Path> folders;
  if (const char* named = protocol::Setting(protocol::kDebugDirVariable)) {
    for (const auto folder : absl::StrSplit(named, ':', absl::SkipEmpty())) {
      std::error_code error;
      folders.push_back(std::filesystem::absolute(std::string(folder), error));
    }
  }
  folders.emplace_back("/usr/lib/debug");
  return folders;
}

// Where a debug file called `name` may be: the places that GDB searches, and the top of each debug
// folder.
std::vector<Path> DebugFilePlaces(const Module& loaded, const Path& name) {
  std::string id;
  for (const char byte : loaded.build_id) id += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  const Path beside = Path(loaded.path).parent_path();
  std::vector<Path> places = {beside / name, beside / ".debug" / name};
  for (const Path& folder : DebugFolders()) {
    if (!id.empty())
      places.push_back(folder / ".build-id" / id.substr(0, 2) / (id.substr(2) + ".debug"));
    places.push_back(folder / beside.relative_path() / name);
    places.push_back(folder / name);
  }
  return places;
}

class ElfSymbols : public ModuleSymbols {
 public:
  explicit ElfSymbols(const Module& loaded) : own_(ElfFile::Open(loaded.path, loaded.build_id)) {
    if (own_ == nullptr || !ReadLines(*own_)) FindDebugFile(loaded);
    const auto read = [this](const std::unique_ptr<ElfFile>& file, uint32_t table) {
      return file != nullptr && file->ReadFunctions(table, functions_);
    };
    if (!read(own_, SHT_SYMTAB) && !read(debug_, SHT_SYMTAB)) read(own_, SHT_DYNSYM);
    functions_.Sort();
    if (own_ != nullptr) own_->Close();
    if (debug_ != nullptr) debug_->Close();
  }

  bool found() const { return own_ != nullptr || debug_ != nullptr; }

  std::vector<Symbol> LookUp(uint64_t offset) override {
    std::vector<Symbol> symbols;
    if (lines_) symbols = lines_->LookUp(offset);
    if (const char* const* name = functions_.Find(offset)) {
      if (symbols.empty()) symbols.emplace_back();
      // A mangled name is preferred, since DWARF has only the unqualified name of a function with
      // internal linkage.
      if (symbols.back().function.empty() || std::string_view(*name).starts_with("_Z")) {
        symbols.back().function = ShortFunctionName(*name);
      }
    }
    return symbols;
  }

 private:
  bool ReadLines(ElfFile& file) {
    Dwarf* dwarf = file.ReadDwarf();
    if (dwarf != nullptr && lines_.emplace(dwarf).empty()) lines_.reset();
    return lines_.has_value();
  }

  // A debug file with the module's build id is accepted even if the module itself is gone. Without
  // a build id, the file must have the checksum that the module's debug link gives.
  void FindDebugFile(const Module& loaded) {
    const auto link = own_ != nullptr ? own_->debug_link() : std::nullopt;
    const Path name = Path(link ? link->name : loaded.path + ".debug").filename();
    for (const Path& place : DebugFilePlaces(loaded, name)) {
      std::unique_ptr<ElfFile> file = ElfFile::Open(place, loaded.build_id);
      if (file == nullptr) continue;
      if (loaded.build_id.empty() && !(link && link->checksum == file->Checksum())) continue;
      debug_ = std::move(file);
      if (ReadLines(*debug_)) return;
    }
  }

  std::unique_ptr<ElfFile> own_;
  std::unique_ptr<ElfFile> debug_;
  RangeIndex<const char*> functions_;
  std::optional<DebugInfo> lines_;
};

}  // namespace

std::unique_ptr<ModuleSymbols> OpenElf(const Module& loaded) {
  auto symbols = std::make_unique<ElfSymbols>(loaded);
  return symbols->found() ? std::move(symbols) : nullptr;
}

}  // namespace vramtrace

#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <zlib.h>

#include "base/error.h"
#include "symbols/file_version.h"

namespace vramtrace {
namespace {

std::string_view Bytes(const void* data, ssize_t size) {
  return size > 0 ? std::string_view(static_cast<const char*>(data), size) : "";
}

std::string_view BuildId(Elf* elf) {
  const void* id = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
  return Bytes(id, size);
}

// The dwz tool moves strings, file names among them, to a supplementary file. libdw accepts any
// file that has the supplement's name, so its build id is checked here.
bool HasRightSupplement(Dwarf* dwarf) {
  const char* name = nullptr;
  const void* id = nullptr;
  const ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id);
  Dwarf* supplement = size > 0 ? dwarf_getalt(dwarf) : nullptr;
  return supplement == nullptr || BuildId(dwarf_getelf(supplement)) == Bytes(id, size);
}

}  // namespace

ElfFile::ElfFile(const Path& path) : file_(File(path, O_RDONLY)) {
  [[maybe_unused]] static const unsigned agreed = elf_version(EV_CURRENT);
  elf_.reset(elf_begin(file_->descriptor(), ELF_C_READ, nullptr));
}

std::unique_ptr<ElfFile> ElfFile::Open(const Path& path, const std::string& build_id) try {
  if (!FileVersion::Of(path)) return nullptr;
  std::unique_ptr<ElfFile> file(new ElfFile(path));
  const bool matches =
      elf_kind(file->elf_.get()) == ELF_K_ELF && BuildId(file->elf_.get()) == build_id;
  return matches ? std::move(file) : nullptr;
} catch (const Error&) {
  return nullptr;
}

std::optional<ElfFile::DebugLink> ElfFile::debug_link() const {
  GElf_Word checksum = 0;
  const char* name = dwelf_elf_gnu_debuglink(elf_.get(), &checksum);
  return name != nullptr ? std::optional(DebugLink{name, checksum}) : std::nullopt;
}

uint32_t ElfFile::Checksum() const {
  constexpr size_t kBlockBytes = 1 << 20;
  uLong sum = 0;
  for (uint64_t at = 0; file_ && at < file_->Size(); at += kBlockBytes) {
    const std::string block = file_->ReadAt(at, kBlockBytes);
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(block.data()), block.size());
  }
  return static_cast<uint32_t>(sum);
}

bool ElfFile::ReadFunctions(uint32_t table_type, RangeIndex<const char*>& functions) const {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_.get(), section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != table_type) continue;
    Elf_Data* table = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(table, i, &symbol) != nullptr; ++i) {
      if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      if (const char* name = elf_strptr(elf_.get(), header.sh_link, symbol.st_name)) {
        functions.Add(symbol.st_value, symbol.st_value + symbol.st_size, name);
      }
    }
    return true;
  }
  return false;
}

Dwarf* ElfFile::ReadDwarf() {
  dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
  if (dwarf_ != nullptr && !HasRightSupplement(dwarf_.get())) dwarf_.reset();
  return dwarf_.get();
}

void ElfFile::Close() {
  elf_cntl(elf_.get(), ELF_C_FDDONE);
  file_.reset();
}

}  // namespace vramtrace

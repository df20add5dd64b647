// Reads the symbol tables and DWARF of an ELF executable, library or debug file. They are copied
// into memory: a file that is overwritten in place would change under a mapping, or raise SIGBUS.
#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <optional>
#include <string>

#include "base/file.h"
#include "symbols/range_index.h"

namespace vramtrace {

class ElfFile {
 public:
  // Null unless it is a regular ELF file with that build id, which may be empty.
  static std::unique_ptr<ElfFile> Open(const Path& path, const std::string& build_id);

  // The .gnu_debuglink section: the name of a separate debug file, and that file's Checksum.
  struct DebugLink {
    std::string name;
    uint32_t checksum = 0;
  };
  std::optional<DebugLink> debug_link() const;
  uint32_t Checksum() const;

  // Adds the functions of the SHT_SYMTAB or SHT_DYNSYM table. Returns false if the file has none.
  bool ReadFunctions(uint32_t table_type, RangeIndex<const char*>& functions) const;

  Dwarf* ReadDwarf();  // Null if there is none.

  // Closes the descriptor. The names and the DWARF that have been read stay valid.
  void Close();

 private:
  explicit ElfFile(const Path& path);

  std::optional<File> file_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, dwarf_end};
};

}  // namespace vramtrace

#include "loader/symbol_table.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

namespace vramtrace::shim {
namespace {

// Empty unless they lie within the file.
template <typename T>
std::span<const T> ItemsAt(std::span<const char> file, uint64_t offset, uint64_t bytes) {
  if (offset > file.size() || bytes > file.size() - offset || offset % alignof(T) != 0) return {};
  return {reinterpret_cast<const T*>(file.data() + offset), bytes / sizeof(T)};
}

void SearchFile(std::span<const char> file, uintptr_t bias, std::span<WantedSymbol> wanted) {
  const auto header = ItemsAt<ElfW(Ehdr)>(file, 0, sizeof(ElfW(Ehdr)));
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0) return;
  const auto sections =
      ItemsAt<ElfW(Shdr)>(file, header[0].e_shoff, header[0].e_shnum * sizeof(ElfW(Shdr)));
  for (const ElfW(Shdr) & section : sections) {
    if (section.sh_type != SHT_SYMTAB || section.sh_link >= sections.size()) continue;
    const auto names =
        ItemsAt<char>(file, sections[section.sh_link].sh_offset, sections[section.sh_link].sh_size);
    if (names.empty() || names.back() != '\0') return;
    for (const ElfW(Sym) & symbol : ItemsAt<ElfW(Sym)>(file, section.sh_offset, section.sh_size)) {
      if (symbol.st_name >= names.size() || symbol.st_shndx == SHN_UNDEF) continue;
      for (WantedSymbol& one : wanted) {
        if (!SameText(&names[symbol.st_name], one.name)) continue;
        one.address = reinterpret_cast<void*>(bias + symbol.st_value);
        one.bytes = symbol.st_size;
      }
    }
  }
}

}  // namespace

void FindInSymbolTable(const ElfModule& module, const void* inside,
                       std::span<WantedSymbol> wanted) {
  protocol::PathBuffer path;
  const int file =
      open(module.Path(reinterpret_cast<uintptr_t>(inside), path), O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  struct stat status{};
  const size_t bytes = fstat(file, &status) == 0 ? static_cast<size_t>(status.st_size) : 0;
  void* contents = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (contents == MAP_FAILED) return;
  SearchFile({static_cast<const char*>(contents), bytes}, module.bias(), wanted);
  munmap(contents, bytes);
}

}  // namespace vramtrace::shim

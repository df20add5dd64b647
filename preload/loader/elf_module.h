// Reads the dynamic tables of loaded modules. Unlike dlsym, this never takes the lock that the
// loader holds while constructors run, so it is safe under an allocator's mutex. It also leaves
// dlerror alone, and sees libraries that were loaded with RTLD_LOCAL.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "base/system.h"
#include "host/run_folder.h"

// The dynamic loader defines _r_debug in every process. A strong reference would list the loader
// among the shim's dependencies.
#pragma weak _r_debug

namespace vramtrace::shim {

// A symbol that a module reaches through a relocation.
struct Import {
  const char* name;
  void** slot;
  bool is_call;  // It is called through the PLT, so the slot may not be bound yet.
};

// A module's dynamic section. Calls nothing in libc.
class DynamicTables {
 public:
  DynamicTables(uintptr_t bias, const ElfW(Dyn) * dynamic);

  // The module's definition of `name` that a reference to `version` would bind to, or null.
  void* Definition(const char* name, const char* version = nullptr) const;

  // The version that the module asks for when it imports `name`, or null.
  const char* ImportedVersion(const char* name) const;

  // Whether the module lists that library as a direct dependency.
  bool Needs(const DynamicTables& library) const { return Needs(library.soname_); }
  bool Needs(const char* name) const;

  template <typename Visit>
  void ForEachImport(Visit visit) const {
    for (const auto table : {relocations_, plt_relocations_}) {
      for (const ElfW(Rela) & relocation : table) {
        visit(Import{strings_ + symbols_[ELF64_R_SYM(relocation.r_info)].st_name,
                     reinterpret_cast<void**>(bias_ + relocation.r_offset),
                     table.data() == plt_relocations_.data()});
      }
    }
  }

 private:
  bool Matches(uint32_t index, const char* name, const char* version) const;
  const char* DefinedVersion(uint16_t number) const;

  uintptr_t bias_;
  const ElfW(Dyn) * dynamic_;
  const char* strings_ = nullptr;
  const char* soname_ = nullptr;
  const ElfW(Sym) * symbols_ = nullptr;
  const uint32_t* gnu_hash_ = nullptr;
  const uint32_t* sysv_hash_ = nullptr;
  const uint16_t* versions_ = nullptr;
  const ElfW(Verdef) * defined_versions_ = nullptr;
  const ElfW(Verneed) * needed_versions_ = nullptr;
  std::span<const ElfW(Rela)> relocations_;
  std::span<const ElfW(Rela)> plt_relocations_;
};

class ElfModule {
 public:
  ElfModule() = default;
  explicit ElfModule(const dl_phdr_info& info)
      : bias_(info.dlpi_addr), name_(info.dlpi_name), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

  uintptr_t bias() const { return bias_; }
  const char* name() const { return name_; }  // Empty for the main program.

  // The absolute path of the file mapped at `address`, or else the loader's name for the module.
  // The result may point into `buffer`.
  const char* Path(uintptr_t address, protocol::PathBuffer& buffer) const;

  bool Contains(const void* address) const { return InSegment(PT_LOAD, address); }
  // Whether it lies in a writable segment, whose start the loader may have made read-only.
  bool HasInData(const void* address) const { return InSegment(PT_LOAD, address, PF_W); }
  bool HasInRelro(const void* address) const { return InSegment(PT_GNU_RELRO, address); }
  DynamicTables tables() const;
  std::span<const std::byte> build_id() const;
  template <typename Visit>
  void ForEachWritableSegment(Visit visit) const {
    for (const ElfW(Phdr) & segment : segments_) {
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0)
        visit(std::span(reinterpret_cast<std::byte*>(bias_ + segment.p_vaddr), segment.p_memsz));
    }
  }
  // Whether `holds` is true of any read-only segment.
  bool AnyConstants(bool (*holds)(std::string_view segment)) const;

  // Replaces a pointer that the loader has filled in, even if its page has since been made
  // read-only.
  bool Repoint(void** slot, void* target) const;

 private:
  bool InSegment(uint32_t type, const void* address, uint32_t flags = 0) const;

  uintptr_t bias_ = 0;
  const char* name_ = "";
  std::span<const ElfW(Phdr)> segments_;
};

using LoadedModule = ElfModule;

// The shim's own dl_iterate_phdr. It never waits for one of the program's callbacks to return: see
// module_list.h.
using ModuleCallback = int(dl_phdr_info*, size_t, void*);
int IterateModules(ModuleCallback* callback, void* data);

// Visits modules in load order until `visit` returns true. None is unloaded meanwhile.
template <typename Visit>
bool FindModule(Visit visit) {
  const auto step = [](dl_phdr_info* info, size_t, void* data) -> int {
    return (*static_cast<Visit*>(data))(ElfModule(*info));
  };
  return IterateModules(step, &visit) != 0;
}

template <typename Visit>
bool VisitModuleAt(const void* address, Visit visit) {
  return FindModule([&](const ElfModule& module) {
    if (!module.Contains(address)) return false;
    visit(module);
    return true;
  });
}

bool InShim(const void* address);
DynamicTables ShimTables();

}  // namespace vramtrace::shim

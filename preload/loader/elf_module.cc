#include "loader/elf_module.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "host/mapped_path.h"

// The linker defines these at the two ends of the shim.
extern "C" [[gnu::visibility("hidden")]] const char kShimStart asm("__ehdr_start");
extern "C" [[gnu::visibility("hidden")]] const char kShimEnd asm("_end");

namespace vramtrace::shim {
namespace {

constexpr uint16_t kHiddenVersion = 0x8000;

template <typename T>
const T* After(const void* base, size_t bytes) {
  return reinterpret_cast<const T*>(static_cast<const char*>(base) + bytes);
}

// Version records are chained by byte offsets, and 0 ends the chain.
template <typename T>
const T* Next(const T* record, size_t offset) {
  return offset == 0 ? nullptr : After<T>(record, offset);
}

uint32_t GnuHash(const char* name) {
  uint32_t hash = 5381;
  for (; *name != '\0'; ++name) hash = hash * 33 + static_cast<unsigned char>(*name);
  return hash;
}

// The run-time address of the table that an entry of a dynamic section points to. The loader adds
// the load bias to some entries in place, and not to others. Comparing an entry with the bias does
// not tell which: a module may be linked at any address, as gVisor's vDSO is at the very top, so
// the bias can wrap around. But the table always lies near the dynamic section.
uintptr_t Relocated(uintptr_t entry, uintptr_t bias, const void* dynamic) {
  constexpr uintptr_t kReach = uintptr_t{1} << 32;
  const auto is_near = [dynamic](uintptr_t address) {
    return address - reinterpret_cast<uintptr_t>(dynamic) + kReach < 2 * kReach;
  };
  const bool has_bias = is_near(entry) && (!is_near(entry + bias) || entry >= bias);
  return has_bias ? entry : entry + bias;
}

}  // namespace

DynamicTables::DynamicTables(uintptr_t bias, const ElfW(Dyn) * dynamic)
    : bias_(bias), dynamic_(dynamic) {
  const auto value = [dynamic](ElfW(Sxword) tag) -> uintptr_t {
    for (const auto* entry = dynamic; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
  };
  const auto locate = [&]<typename T>(ElfW(Sxword) tag, const T*& table) {
    const uintptr_t address = value(tag);
    if (address != 0) table = reinterpret_cast<const T*>(Relocated(address, bias, dynamic));
  };
  const auto relocations = [&](ElfW(Sxword) tag, ElfW(Sxword) size_tag) {
    const ElfW(Rela)* first = nullptr;
    locate(tag, first);
    return std::span(first, value(size_tag) / sizeof(ElfW(Rela)));
  };
  locate(DT_STRTAB, strings_);
  locate(DT_SYMTAB, symbols_);
  locate(DT_GNU_HASH, gnu_hash_);
  locate(DT_HASH, sysv_hash_);
  locate(DT_VERSYM, versions_);
  locate(DT_VERDEF, defined_versions_);
  locate(DT_VERNEED, needed_versions_);
  relocations_ = relocations(DT_RELA, DT_RELASZ);
  plt_relocations_ = relocations(DT_JMPREL, DT_PLTRELSZ);
  if (strings_ != nullptr && value(DT_SONAME) != 0) soname_ = strings_ + value(DT_SONAME);
}

const char* DynamicTables::DefinedVersion(uint16_t number) const {
  if (number <= VER_NDX_GLOBAL) return nullptr;
  for (const auto* entry = defined_versions_; entry != nullptr;
       entry = Next(entry, entry->vd_next)) {
    if (entry->vd_ndx == number) {
      return strings_ + After<ElfW(Verdaux)>(entry, entry->vd_aux)->vda_name;
    }
  }
  return nullptr;
}

bool DynamicTables::Matches(uint32_t index, const char* name, const char* version) const {
  const ElfW(Sym) & symbol = symbols_[index];
  if (symbol.st_shndx == SHN_UNDEF || !SameText(strings_ + symbol.st_name, name)) return false;
  if (versions_ == nullptr) return true;
  const char* defined = DefinedVersion(versions_[index] & ~kHiddenVersion);
  if (version != nullptr && defined != nullptr) return SameText(defined, version);
  return (versions_[index] & kHiddenVersion) == 0;
}

void* DynamicTables::Definition(const char* name, const char* version) const {
  const auto address = [this](uint32_t index) {
    void* definition = reinterpret_cast<void*>(bias_ + symbols_[index].st_value);
    if (ELF64_ST_TYPE(symbols_[index].st_info) != STT_GNU_IFUNC) return definition;
    // An IFUNC's value is a resolver that returns the function. On aarch64 it takes the processor's
    // features, and claiming none is safe on every processor.
    return reinterpret_cast<void* (*)(uint64_t, const void*)>(definition)(0, nullptr);
  };
  if (gnu_hash_ != nullptr) {
    const uint32_t bucket_count = gnu_hash_[0];
    const uint32_t first_hashed = gnu_hash_[1];
    const auto* buckets = After<uint32_t>(gnu_hash_ + 4, gnu_hash_[2] * sizeof(ElfW(Addr)));
    const uint32_t* chain = buckets + bucket_count;
    uint32_t index = bucket_count == 0 ? 0 : buckets[GnuHash(name) % bucket_count];
    for (; index != 0; ++index) {
      if (Matches(index, name, version)) return address(index);
      if ((chain[index - first_hashed] & 1) != 0) break;
    }
  } else if (sysv_hash_ != nullptr) {
    for (uint32_t index = 1; index < sysv_hash_[1]; ++index) {
      if (Matches(index, name, version)) return address(index);
    }
  }
  return nullptr;
}

const char* DynamicTables::ImportedVersion(const char* name) const {
  if (versions_ == nullptr) return nullptr;
  uint16_t number = 0;
  for (const auto table : {plt_relocations_, relocations_}) {
    for (size_t i = 0; number == 0 && i < table.size(); ++i) {
      const size_t index = ELF64_R_SYM(table[i].r_info);
      if (index != 0 && SameText(strings_ + symbols_[index].st_name, name)) {
        number = versions_[index] & ~kHiddenVersion;
      }
    }
  }
  for (const auto* file = needed_versions_; file != nullptr; file = Next(file, file->vn_next)) {
    for (const auto* entry = After<ElfW(Vernaux)>(file, file->vn_aux); entry != nullptr;
         entry = Next(entry, entry->vna_next)) {
      if (entry->vna_other == number) return strings_ + entry->vna_name;
    }
  }
  return DefinedVersion(number);
}

bool DynamicTables::Needs(const char* name) const {
  if (dynamic_ == nullptr || name == nullptr) return false;
  for (const auto* entry = dynamic_; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_NEEDED && SameText(strings_ + entry->d_un.d_val, name)) {
      return true;
    }
  }
  return false;
}

const char* ElfModule::Path(uintptr_t address, protocol::PathBuffer& buffer) const {
  return protocol::FindMappedPath(address, buffer) ? buffer.data() : name_;
}

bool ElfModule::InSegment(uint32_t type, const void* address, uint32_t flags) const {
  const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - bias_;
  return std::any_of(segments_.begin(), segments_.end(), [&](const ElfW(Phdr) & segment) {
    return segment.p_type == type && (segment.p_flags & flags) == flags &&
           offset - segment.p_vaddr < segment.p_memsz;
  });
}

bool ElfModule::Repoint(void** slot, void* target) const {
  const auto page_bytes = static_cast<uintptr_t>(getpagesize());
  auto* page = reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(slot) & ~(page_bytes - 1));
  if (mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return false;
  __atomic_store_n(slot, target, __ATOMIC_RELEASE);
  if (HasInRelro(page + page_bytes - 1)) mprotect(page, page_bytes, PROT_READ);
  return true;
}

DynamicTables ElfModule::tables() const {
  for (const ElfW(Phdr) & segment : segments_) {
    if (segment.p_type == PT_DYNAMIC) {
      return {bias_, reinterpret_cast<const ElfW(Dyn)*>(bias_ + segment.p_vaddr)};
    }
  }
  return {bias_, nullptr};
}

std::span<const std::byte> ElfModule::build_id() const {
  for (const ElfW(Phdr) & segment : segments_) {
    const auto* notes = reinterpret_cast<const std::byte*>(bias_ + segment.p_vaddr);
    if (segment.p_type != PT_NOTE || !Contains(notes)) continue;
    const size_t slack = segment.p_align == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
      const auto* note = After<ElfW(Nhdr)>(notes, at);
      const size_t value = (at + sizeof(*note) + note->n_namesz + slack) & ~slack;
      if (value + note->n_descsz > segment.p_memsz) break;
      if (note->n_type == NT_GNU_BUILD_ID && SameText(After<char>(note, sizeof(*note)), "GNU")) {
        return {notes + value, note->n_descsz};
      }
      at = (value + note->n_descsz + slack) & ~slack;
    }
  }
  return {};
}

bool ElfModule::AnyConstants(bool (*holds)(std::string_view segment)) const {
  return std::any_of(segments_.begin(), segments_.end(), [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & (PF_R | PF_W)) == PF_R &&
           holds({reinterpret_cast<const char*>(bias_ + segment.p_vaddr), segment.p_filesz});
  });
}

bool InShim(const void* address) {
  const auto value = reinterpret_cast<uintptr_t>(address);
  return value >= reinterpret_cast<uintptr_t>(&kShimStart) &&
         value < reinterpret_cast<uintptr_t>(&kShimEnd);
}

DynamicTables ShimTables() { return {reinterpret_cast<uintptr_t>(&kShimStart), _DYNAMIC}; }

}  // namespace vramtrace::shim

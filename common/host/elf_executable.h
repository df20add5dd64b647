// Tells whether Linux would load the shim into a program, by reading its ELF file. The launcher
// checks its command, and the shim checks each child. It uses no heap, and is async-signal-safe.
#pragma once

#include <fcntl.h>
#include <link.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <string_view>

#include "host/run_folder.h"

namespace vramtrace::protocol {

inline constexpr const char* kPreloadVariable = "LD_PRELOAD";
inline constexpr const char* kLibraryPathVariable = "LD_LIBRARY_PATH";

// Whether the bytes hold the file name of a GPU vendor's library, as do those of any program that
// links or opens one.
inline bool NamesGpuLibrary(std::string_view bytes) {
  for (const std::string_view name : {"libcuda.so", "libcudart.so", "libamdhip64.so"}) {
    if (memmem(bytes.data(), bytes.size(), name.data(), name.size()) != nullptr) return true;
  }
  return false;
}

// What keeps the shim out of a program.
enum class Obstacle { kNone, kStatic, kSetId, kCapabilities, kOtherProcessor, kOtherLibc };

// A phrase that completes the sentence "the program ...".
inline const char* Describe(Obstacle obstacle) {
  constexpr std::array kCauses = {
      "can be traced",         "is statically linked",           "is setuid or setgid",
      "has file capabilities", "is built for another processor", "is built for another C library"};
  return kCauses[static_cast<size_t>(obstacle)];
}

// Whether the shim must be taken out of LD_PRELOAD: the program's loader would print an error about
// it, or crash.
inline bool IsForeign(Obstacle obstacle) {
  return obstacle == Obstacle::kOtherProcessor || obstacle == Obstacle::kOtherLibc;
}

class ElfExecutable {
 public:
  // For a script, its interpreter is examined instead, and `path` is changed to the interpreter's.
  explicit ElfExecutable(PathBuffer& path) : path_(path) {
    constexpr int kMaxInterpreters = 4;
    Open();
    for (int level = 0; level < kMaxInterpreters && TakeInterpreter(); ++level) Open();
  }
  ~ElfExecutable() { Close(); }
  ElfExecutable(const ElfExecutable&) = delete;
  ElfExecutable& operator=(const ElfExecutable&) = delete;

  // If the file cannot be read or is not ELF, only its privileges are checked.
  Obstacle obstacle() const {
    ElfW(Ehdr) header{};
    const bool is_elf = Read(0, header) && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    const Obstacle found = is_elf ? LoaderObstacle(header) : Obstacle::kNone;
    return found != Obstacle::kNone ? found : PrivilegeObstacle();
  }

  // Searches the whole file for the name of a GPU library.
  bool MayUseGpu() const {
    constexpr size_t kOverlap = 32;
    std::array<char, 64 << 10> block;
    ssize_t count = block.size();
    for (off_t at = 0; count == block.size(); at += block.size() - kOverlap) {
      count = pread(file_, block.data(), block.size(), at);
      if (count > 0 && NamesGpuLibrary({block.data(), static_cast<size_t>(count)})) return true;
    }
    return false;
  }

 private:
#ifdef __aarch64__
  static constexpr uint16_t kMachine = EM_AARCH64;
#else
  static constexpr uint16_t kMachine = EM_X86_64;
#endif

  void Open() {
    Close();
    if (stat(path_.data(), &status_) != 0) status_ = {};
    if (S_ISREG(status_.st_mode)) file_ = open(path_.data(), O_RDONLY | O_CLOEXEC);
  }

  void Close() {
    if (file_ >= 0) close(file_);
    file_ = -1;
  }

  template <typename T>
  bool Read(uint64_t offset, T& value) const {
    return pread(file_, &value, sizeof(value), static_cast<off_t>(offset)) == sizeof(value);
  }

  using Line = std::array<char, 256>;

  Line ReadText(uint64_t offset) const {
    Line text{};
    return pread(file_, text.data(), text.size() - 1, static_cast<off_t>(offset)) > 0 ? text
                                                                                      : Line{};
  }

  // If the open file is a script, puts its interpreter in `path_` and returns true.
  bool TakeInterpreter() {
    const Line line = ReadText(0);
    if (line[0] != '#' || line[1] != '!') return false;
    const char* name = &line[2] + std::strspn(&line[2], " \t");
    return FormatPath(path_, "%.*s", static_cast<int>(std::strcspn(name, " \t\n")), name);
  }

  Obstacle LoaderObstacle(const ElfW(Ehdr) & header) const {
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != kMachine) {
      return Obstacle::kOtherProcessor;
    }
    bool is_loader = false;
    for (size_t i = 0; i < header.e_phnum; ++i) {
      ElfW(Phdr) segment{};
      if (!Read(header.e_phoff + i * sizeof(segment), segment)) return Obstacle::kNone;
      if (segment.p_type == PT_INTERP) {
        const bool musl = std::strstr(ReadText(segment.p_offset).data(), "ld-musl") != nullptr;
        return musl ? Obstacle::kOtherLibc : Obstacle::kNone;
      }
      if (segment.p_type == PT_DYNAMIC) is_loader = HasSoname(segment.p_offset);
    }
    return is_loader ? Obstacle::kNone : Obstacle::kStatic;
  }

  // The dynamic loader can be run as a command, and like a static PIE it names no interpreter. Of
  // the two, only the loader has a soname.
  bool HasSoname(uint64_t offset) const {
    for (ElfW(Dyn) entry{}; Read(offset, entry) && entry.d_tag != DT_NULL;
         offset += sizeof(entry)) {
      if (entry.d_tag == DT_SONAME) return true;
    }
    return false;
  }

  // The loader ignores LD_PRELOAD only if the program really gains privileges, which a nosuid mount
  // or no_new_privs can prevent.
  Obstacle PrivilegeObstacle() const {
    const auto has = [this](mode_t bits) { return (status_.st_mode & bits) == bits; };
    const bool changes_id = (has(S_ISUID) && status_.st_uid != getuid()) ||
                            (has(S_ISGID | S_IXGRP) && status_.st_gid != getgid());
    const bool gains_capabilities =
        getuid() != 0 && getxattr(path_.data(), "security.capability", nullptr, 0) > 0;
    if (!changes_id && !gains_capabilities) return Obstacle::kNone;
    struct statvfs mount{};
    if (statvfs(path_.data(), &mount) == 0 && (mount.f_flag & ST_NOSUID) != 0)
      return Obstacle::kNone;
    if (changes_id && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1) return Obstacle::kSetId;
    return gains_capabilities ? Obstacle::kCapabilities : Obstacle::kNone;
  }

  PathBuffer& path_;
  struct stat status_{};
  int file_ = -1;
};

}  // namespace vramtrace::protocol

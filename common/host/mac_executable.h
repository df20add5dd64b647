// Whether macOS can load the shim into a program. dyld kills a program if an inserted library has
// no code for its processor, so both the launcher and the shim look first. Async-signal-safe.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace vramtrace::protocol {

inline constexpr const char* kInsertVariable = "DYLD_INSERT_LIBRARIES";
inline constexpr std::string_view kMacShimName = "libvramtrace.dylib";

inline constexpr uint32_t kMachOMagic = 0xfeedfacf;
inline constexpr uint32_t kCpuArm64 = 0x0100000c;

// The first bytes of a file: as many as the kernel reads to decide how to run it.
class ExecutableHead {
 public:
  // One architecture of a Mach-O file.
  struct Slice {
    uint32_t cpu;
    uint32_t subtype;
    uint64_t offset;
  };

  explicit ExecutableHead(const char* path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return;
    // Unlike read, pread fails on a terminal or a pipe, and so takes no input away from them.
    [[maybe_unused]] const ssize_t length = pread(file, bytes_.data(), bytes_.size() - 1, 0);
    close(file);
  }

  // What follows "#!" on the first line. Empty unless it is a script.
  std::string_view shebang() const {
    if (std::strncmp(bytes_.data(), "#!", 2) != 0) return {};
    const char* start = &bytes_[2] + std::strspn(&bytes_[2], " \t");
    return {start, std::strcspn(start, "#\n")};
  }

  template <typename Visit>
  void ForEachSlice(Visit visit) const {
    if (Little(0) == kMachOMagic) return visit(Slice{Little(4), Little(8), 0});
    // A universal file, with 32-bit or with 64-bit offsets.
    const bool wide = Big(0) == 0xcafebabf;
    if (!wide && Big(0) != 0xcafebabe) return;
    const size_t entry = wide ? 32 : 20;
    for (size_t i = 0, at = 8; i < Big(4) && at + entry < bytes_.size(); ++i, at += entry) {
      const uint64_t first = Big(at + 8);
      visit(Slice{Big(at), Big(at + 4), wide ? first << 32 | Big(at + 12) : first});
    }
  }

 private:
  uint32_t Little(size_t at) const {
    uint32_t word = 0;
    std::memcpy(&word, &bytes_[at], sizeof(word));
    return word;
  }
  uint32_t Big(size_t at) const { return __builtin_bswap32(Little(at)); }

  std::array<char, 513> bytes_{};
};

// Whether the program has code for the shim's processor. For a script, its interpreter is checked.
// A file that is no program is accepted, so that exec reports the error.
inline bool AcceptsShim(const char* path, uint32_t shim_cpu) {
  ExecutableHead head(path);
  if (const std::string_view line = head.shebang(); !line.empty()) {
    std::array<char, 513> interpreter{};
    for (size_t i = 0; i < line.size() && line[i] != ' ' && line[i] != '\t'; ++i) {
      interpreter[i] = line[i];
    }
    head = ExecutableHead(interpreter.data());
  }
  bool is_program = false;
  bool has_ours = false;
  bool has_arm64e = false;
  head.ForEachSlice([&](const ExecutableHead::Slice& slice) {
    constexpr uint32_t kArm64e = 2;
    is_program = true;
    if (slice.cpu != shim_cpu) return;
    (slice.cpu == kCpuArm64 && (slice.subtype & 0xffffff) == kArm64e ? has_arm64e : has_ours) =
        true;
  });
  // The shim cannot load into arm64e code, which the kernel may prefer if a file has both kinds.
  return !is_program || (has_ours && !has_arm64e);
}

// Copies a colon-separated list of libraries to `kept`, leaving the shim out. `kept` must be as
// large as `libraries`.
inline void RemoveShim(const char* libraries, char* kept) {
  char* end = kept;
  while (*libraries != '\0') {
    const std::string_view library(libraries, std::strcspn(libraries, ":"));
    // ends_with would link libc++.
    const bool is_shim =
        std::mismatch(kMacShimName.rbegin(), kMacShimName.rend(), library.rbegin(), library.rend())
            .first == kMacShimName.rend();
    if (!library.empty() && !is_shim) {
      if (end != kept) *end++ = ':';
      std::memcpy(end, library.data(), library.size());
      end += library.size();
    }
    libraries += library.size() + (libraries[library.size()] == ':' ? 1 : 0);
  }
  *end = '\0';
}

}  // namespace vramtrace::protocol

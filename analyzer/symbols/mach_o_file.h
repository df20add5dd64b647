// Reads the UUID and the symbol table of a Mach-O file. It needs none of Apple's headers, so it
// works on any system.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace vramtrace {

struct MachOTables {
  struct Function {
    uint64_t begin;
    uint64_t end;
    std::string symbol;  // Without the underscore that C puts in front.
  };

  std::vector<Function> functions;

  // The debug map: the object files in which the linker left the DWARF.
  std::vector<std::string> objects;
};

// One architecture of a file.
class MachOFile {
 public:
  // Empty unless the file is Mach-O and has an architecture with that UUID. This and ReadTables
  // throw an Error if the file is damaged.
  static std::optional<MachOFile> Open(const Path& path, const std::string& uuid);
  MachOTables ReadTables() const;

  // "arm64" or "x86_64", as Apple's tools take it.
  const char* architecture() const;

 private:
  MachOFile(const Path& path, uint64_t offset, uint32_t cpu);

  std::string Read(uint64_t offset, uint64_t size) const;
  void ReadCommand(std::string_view command);
  std::vector<uint64_t> FunctionStarts() const;

  File file_;
  uint64_t offset_;
  uint32_t cpu_;
  std::string uuid_;
  uint64_t text_address_ = 0;
  uint64_t code_begin_ = 0;
  uint64_t code_end_ = 0;
  std::string symbols_command_;
  std::string starts_command_;
};

}  // namespace vramtrace

#include "symbols/mach_o_file.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.h"
#include "host/mac_executable.h"

namespace vramtrace {
namespace {

// The layouts of <mach-o/loader.h> and <mach-o/nlist.h>.
struct Header {
  uint32_t magic, cpu, subtype, file_type, command_count, command_bytes, flags, reserved;
};

struct Command {
  uint32_t kind, size;
};

struct SegmentCommand {
  Command command;
  std::array<char, 16> name;
  uint64_t address, size, file_offset, file_size;
  uint32_t max_protection, protection, section_count, flags;
};

struct Section {
  std::array<char, 16> name, segment;
  uint64_t address, size;
  std::array<uint32_t, 8> rest;
};

struct SymbolsCommand {
  Command command;
  uint32_t symbols_offset, symbol_count, strings_offset, strings_size;
};

struct DataCommand {
  Command command;
  uint32_t offset, size;
};

struct Entry {
  uint32_t name;
  uint8_t type, section;
  uint16_t description;
  uint64_t value;
};

constexpr uint32_t kSymbols = 0x2;
constexpr uint32_t kSegment = 0x19;
constexpr uint32_t kUuid = 0x1b;
constexpr uint32_t kFunctionStarts = 0x26;

constexpr uint8_t kDebugBits = 0xe0;
constexpr uint8_t kInSection = 0x0e;
constexpr uint8_t kObjectFile = 0x66;

template <typename T>
T At(std::string_view bytes, size_t offset = 0) {
  if (offset + sizeof(T) > bytes.size()) throw Error("a Mach-O table is cut short");
  T value;
  std::memcpy(&value, &bytes[offset], sizeof(T));
  return value;
}

bool IsNamed(const std::array<char, 16>& field, const char* name) {
  return std::strncmp(field.data(), name, field.size()) == 0;
}

}  // namespace

std::optional<MachOFile> MachOFile::Open(const Path& path, const std::string& uuid) {
  std::optional<MachOFile> found;
  protocol::ExecutableHead(path.c_str()).ForEachSlice([&](const auto& slice) {
    if (found) return;
    MachOFile file(path, slice.offset, slice.cpu);
    if (file.uuid_ == uuid) found = std::move(file);
  });
  return found;
}

MachOFile::MachOFile(const Path& path, uint64_t offset, uint32_t cpu)
    : file_(path, O_RDONLY), offset_(offset), cpu_(cpu) {
  const auto header = At<Header>(Read(0, sizeof(Header)));
  if (header.magic != protocol::kMachOMagic) return;
  const std::string commands = Read(sizeof(Header), header.command_bytes);
  for (std::string_view rest = commands; !rest.empty();) {
    const size_t size = At<Command>(rest).size;
    if (size < sizeof(Command) || size > rest.size()) throw Error("a load command has a bad size");
    ReadCommand(rest.substr(0, size));
    rest.remove_prefix(size);
  }
}

std::string MachOFile::Read(uint64_t offset, uint64_t size) const {
  return file_.ReadAt(offset_ + offset, std::min(size, file_.Size()));
}

void MachOFile::ReadCommand(std::string_view command) {
  const uint32_t kind = At<Command>(command).kind;
  if (kind == kUuid) uuid_ = command.substr(sizeof(Command), 16);
  if (kind == kSymbols) symbols_command_ = command;
  if (kind == kFunctionStarts) starts_command_ = command;
  if (kind != kSegment) return;
  const auto segment = At<SegmentCommand>(command);
  if (!IsNamed(segment.name, "__TEXT")) return;
  text_address_ = segment.address;
  for (size_t i = 0; i < segment.section_count; ++i) {
    const auto section = At<Section>(command, sizeof(segment) + i * sizeof(Section));
    if (!IsNamed(section.name, "__text")) continue;
    code_begin_ = section.address;
    code_end_ = section.address + section.size;
  }
}

// LC_FUNCTION_STARTS stores each function's address as a ULEB128 distance from the previous one.
std::vector<uint64_t> MachOFile::FunctionStarts() const {
  std::vector<uint64_t> starts;
  if (starts_command_.empty()) return starts;
  const auto data = At<DataCommand>(starts_command_);
  uint64_t address = text_address_;
  unsigned shift = 0;
  for (const char c : Read(data.offset, data.size)) {
    const auto byte = static_cast<uint8_t>(c);
    address += uint64_t{byte & 0x7fU} << shift % 64;
    shift = (byte & 0x80) != 0 ? shift + 7 : 0;
    if (shift == 0) starts.push_back(address);
  }
  return starts;
}

MachOTables MachOFile::ReadTables() const {
  MachOTables tables;
  if (symbols_command_.empty()) return tables;
  const auto where = At<SymbolsCommand>(symbols_command_);
  const std::string entries = Read(where.symbols_offset, where.symbol_count * sizeof(Entry));
  const std::string strings = Read(where.strings_offset, where.strings_size);
  std::vector<uint64_t> starts = FunctionStarts();
  for (size_t i = 0; i < where.symbol_count; ++i) {
    const auto entry = At<Entry>(entries, i * sizeof(Entry));
    const char* name = entry.name < strings.size() ? &strings[entry.name] : "";
    if (entry.type == kObjectFile) tables.objects.emplace_back(name);
    // Objective-C methods begin with - or +. Any other name is the assembler's own label.
    const bool named = *name == '_' || *name == '-' || *name == '+';
    if (named && (entry.type & (kDebugBits | kInSection)) == kInSection &&
        entry.value >= code_begin_ && entry.value < code_end_) {
      tables.functions.push_back({entry.value, 0, name + (*name == '_' ? 1 : 0)});
      starts.push_back(entry.value);
    }
  }
  // Symbols have no sizes. A function ends where the next begins, even one whose name was stripped.
  starts.push_back(code_end_);
  std::sort(starts.begin(), starts.end());
  for (MachOTables::Function& function : tables.functions) {
    function.end = *std::upper_bound(starts.begin(), starts.end(), function.begin);
  }
  return tables;
}

const char* MachOFile::architecture() const {
  return cpu_ == protocol::kCpuArm64 ? "arm64" : "x86_64";
}

}  // namespace vramtrace

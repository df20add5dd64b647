// What a trace holds: events, such as allocations and frees, and facts, which are all its other
// records. docs/internals/trace-format.md describes the file.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "protocol/process_page.h"
#include "protocol/records.h"

namespace vramtrace {

using protocol::Action;
using protocol::Api;
using protocol::CommandForm;
using protocol::DeviceKind;
using protocol::Event;
using protocol::Frame;
using protocol::FrameKind;
using protocol::Memory;

// Whether the API takes memory from the device itself, and not from a framework's cache or a pool.
inline bool IsDriver(Api api) {
  return api == Api::kCudaRuntime || api == Api::kCudaDriver || api == Api::kHip ||
         api == Api::kMetal;
}

struct ProcessInfo {
  int32_t pid = 0;
  int32_t rank = -1;
  int64_t start_unix_us = 0;
  std::string host;
  std::string directory;
  std::string command;
  int32_t forked_from = 0;     // The parent's pid, unless the process has called exec since.
  int64_t loaded_unix_us = 0;  // When the program began, which is before it read any of its code.
  CommandForm command_form = CommandForm::kRaw;

  bool operator==(const ProcessInfo&) const = default;
};

// An executable or a shared library.
struct Module {
  std::string path;
  std::string build_id;

  bool operator==(const Module&) const = default;
};

// A Python code object.
struct Code {
  std::string file;
  std::string function;

  bool operator==(const Code&) const = default;
};

struct Shape {
  uint64_t storage_bytes = 0;
  uint64_t item_bytes = 0;
  int32_t dtype = protocol::kUnknownDtype;
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;  // Empty unless PyTorch passed them.
  std::string dtype_name = {};   // With kNamedDtype.

  bool operator==(const Shape&) const = default;
};

// A message from the shim, which views show as a note.
struct Notice {
  std::string text;

  bool operator==(const Notice&) const = default;
};

// A place in the source. A field that is unknown is empty, or 0.
struct Symbol {
  std::string function;
  std::string file;
  uint32_t line = 0;

  bool operator==(const Symbol&) const = default;
};

// Why a line, or its text, is not known.
enum class Missing : uint8_t {
  kNothing = 0,
  kNoDebugInfo = 1,
  kUnreadable = 2,  // The file is gone, or is no regular file.
  kOtherBuild = 3,  // The file's build id is not that of the code that ran.
  kChanged = 4,     // The file has changed since the program began, and has no build id to check.
  kNewerThanBuild = 5,  // The source file is newer than the module that was built from it.
};

// The function at an address of a module, then each that it was inlined into. If the module could
// not be used, `missing` says why, and `symbols` is empty or holds one blank symbol.
struct AddressSymbols {
  uint64_t module = 0;
  uint64_t offset = 0;
  std::vector<Symbol> symbols;
  Missing missing = Missing::kNothing;

  bool operator==(const AddressSymbols&) const = default;
};

struct SourceLine {
  std::string file;
  uint32_t line = 0;
  std::string text;
  Missing missing = Missing::kNothing;  // If set, any earlier text of this line is withdrawn.

  bool operator==(const SourceLine&) const = default;
};

// How far the collector has read: everything before this slot of this ring is in the trace.
struct Progress {
  uint64_t ring = 0;
  uint64_t slot = 0;
  uint64_t lost_events = 0;

  bool operator==(const Progress&) const = default;
};

// kExecuted means that the process called exec.
enum class Ending : uint8_t { kKilled = 0, kExited = 1, kExecuted = 2 };

// The last record of a complete trace.
struct End {
  Ending ending = Ending::kKilled;
  uint16_t exit_status_plus_one = 0;  // 0 if it is unknown.
  uint64_t alive_us = 0;              // When the process was last seen running, or 0.

  bool operator==(const End&) const = default;
};

// The name of an allocating function or of a pool, which `Event::name` refers to.
struct Name {
  std::string text;

  bool operator==(const Name&) const = default;
};

// How the vendor's management library knows a device: by "GPU-" and a UUID, or by a PCI address.
struct DeviceIdentity {
  DeviceKind kind = DeviceKind::kCuda;
  int16_t index = 0;
  std::string id;
  std::string driver;  // The path of the driver library that the process loaded.

  bool operator==(const DeviceIdentity&) const = default;
};

// Which figures of a DeviceSample are known. Each level includes those before it.
enum class SampleReach : uint8_t {
  kNothing = 0,  // There is no management library, or it does not know the device.
  kDevice = 1,   // `used_bytes` and `capacity_bytes`.
  kProcess = 2,  // `process_bytes` too.
  kInStep = 3,   // The process read its own figure between two calls, so it matches the events.
};

// A device's memory use at one time, as the driver reports it.
struct DeviceSample {
  uint64_t time_us = 0;
  DeviceKind device_kind = DeviceKind::kCuda;
  int16_t device_index = 0;
  SampleReach reach = SampleReach::kNothing;
  uint64_t process_bytes = 0;
  uint64_t used_bytes = 0;  // By every process.
  uint64_t capacity_bytes = 0;

  bool operator==(const DeviceSample&) const = default;
};

struct HostSample {
  uint64_t time_us = 0;
  uint64_t resident_bytes = 0;
  uint64_t virtual_bytes = 0;

  bool operator==(const HostSample&) const = default;
};

// The text of a mark, or the name of a region.
struct Label {
  std::string text;

  bool operator==(const Label&) const = default;
};

// Source lines of a notebook's cell, which no file on disk holds.
struct Cell {
  std::string file;  // The file name under which Python runs the cell.
  std::string name;
  uint32_t first_line = 0;
  std::string text;

  bool operator==(const Cell&) const = default;
};

// A GPU's model and driver. A field that is unknown is empty, or 0.
struct DeviceFacts {
  DeviceKind kind = DeviceKind::kCuda;
  int16_t index = 0;
  std::string name;
  std::string capability;  // "9.0", or "gfx942".
  uint32_t multiprocessors = 0;
  uint64_t total_bytes = 0;
  std::string driver_version;

  bool operator==(const DeviceFacts&) const = default;
};

// A module or a tensor of a model, which form a tree. A model itself has no parent and no name.
struct Member {
  bool is_tensor() const { return type.empty(); }

  uint32_t parent = 0;
  std::string name;
  std::string type;  // A module's class.

  bool operator==(const Member&) const = default;
};

using protocol::StepKind;

// One step on the way from a name to a block. The steps form a tree, and a path is known by its
// last.
struct KeeperStep {
  uint32_t parent = 0;
  StepKind kind = StepKind::kGlobal;
  std::string name;
  std::string scope;  // A module, a function or a class.
  std::string file;   // That has the scope.
  uint32_t line = 0;  // Where a function begins.

  bool operator==(const KeeperStep&) const = default;
};

// The one line that seems to store something at that step.
struct StoringLine {
  uint32_t step = 0;
  std::string file;
  uint32_t line = 0;

  bool operator==(const StoringLine&) const = default;
};

// The rank of a process that had none when it began to record.
struct LateRank {
  int32_t rank = -1;

  bool operator==(const LateRank&) const = default;
};

// The trace's oldest events were dropped, so what follows can be read only from a checkpoint.
struct Thinned {
  uint64_t events = 0;

  bool operator==(const Thinned&) const = default;
};

// A record's tag in the file is its index here plus 2, so new kinds go at the end.
using Fact =
    std::variant<ProcessInfo, Module, Code, Frame, Shape, Notice, AddressSymbols, SourceLine,
                 Progress, End, Name, DeviceIdentity, DeviceSample, HostSample, Label, Cell,
                 DeviceFacts, Member, KeeperStep, StoringLine, LateRank, Thinned>;

// An event as a trace stores it. Its other fields (action, device, stacks and so on) are together
// called its call. A loop repeats a few calls, so they are stored once, in a table.
struct PackedEvent {
  void CopyTo(Event& event) const {
    event.time_us = time_us;
    event.address = address;
    event.bytes = bytes;
    event.shape = shape;
  }

  uint64_t time_us = 0;
  uint64_t address = 0;
  uint64_t bytes = 0;
  uint32_t shape = 0;
  uint16_t call = 0;  // An index into `Calls::events`.
};

// The table of calls. While `serial` stays the same, entries are only added, so a sink may cache
// what it works out from a call under that call's index.
struct Calls {
  Event Unpack(const PackedEvent& packed) const {
    Event event = events[packed.call];
    packed.CopyTo(event);
    return event;
  }

  uint64_t serial = 0;  // Unique among all the tables of all the traces that this process reads.
  std::vector<Event> events;
};

// Receives one process's records, in order.
class RecordSink {
 public:
  virtual ~RecordSink() = default;
  virtual void OnEvent(const Event& event) = 0;
  virtual void OnFact(const Fact& fact) = 0;

  // A trace's events arrive in batches. A sink overrides this to avoid unpacking each one.
  virtual void OnEvents(std::span<const PackedEvent> events, const Calls& calls) {
    for (const PackedEvent& event : events) OnEvent(calls.Unpack(event));
  }
};

// Resolves `file` against `directory`, since Python and DWARF both give relative paths. Names such
// as "<string>" stay as they are.
std::string AbsoluteSourcePath(const std::string& file, const std::string& directory);

}  // namespace vramtrace

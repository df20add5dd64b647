#include "stacks/python_collector.h"

#include <atomic>
#include <cstdint>
#include <cstring>

namespace vramtrace::shim {
namespace {

// The interpreter's state is private, and its layout can change in any release. So the flag's
// offset in it is found at run time. 0 means that it has not been looked for.
constinit std::atomic<int> g_flag_offset = 0;

// Until 3.12, the collector's state lies early in the interpreter's, and is known by its pointer to
// the first of the three generations that stand just before that pointer.
int FindByGenerations(const char* interpreter) {
  constexpr int kGenerationsBytes = 72;
  constexpr int kPointerToFlag = 104;
  for (int offset = kGenerationsBytes; offset < 1024; offset += sizeof(void*)) {
    if (Field<const char*>(interpreter, offset) == interpreter + offset - kGenerationsBytes)
      return offset + kPointerToFlag;
  }
  return kAbsent;
}

// From 3.13, the runtime begins with a table of offsets for debuggers.
int FindByDebugOffsets(const void* runtime, int minor_version) {
  if (runtime == nullptr || std::memcmp(runtime, "xdebugpy", 8) != 0) return kAbsent;
  const auto collector = Field<uint64_t>(runtime, minor_version == 13 ? 80 : 88);
  const int flag_entry = minor_version == 13 ? 576 : minor_version == 14 ? 656 : 760;
  const auto collector_bytes = Field<uint64_t>(runtime, flag_entry - 8);
  const auto flag = Field<uint64_t>(runtime, flag_entry);
  const bool is_plausible = collector < 1 << 14 && flag < collector_bytes && collector_bytes < 1024;
  return is_plausible ? static_cast<int>(collector + flag) : kAbsent;
}

}  // namespace

const int* CollectingFlag(const PythonRuntime& python) {
  const auto* interpreter = static_cast<const char*>(python.main_interpreter());
  // Without the GIL, other threads go on freeing while the flag is set.
  if (interpreter == nullptr || python.layout == nullptr || python.layout->is_free_threaded)
    return nullptr;
  int offset = g_flag_offset.load(std::memory_order_relaxed);
  if (offset == 0) [[unlikely]] {
    const int minor_version = python.layout->minor_version;
    g_flag_offset = offset = minor_version < 13 ? FindByGenerations(interpreter)
                                                : FindByDebugOffsets(python.state, minor_version);
  }
  return offset != kAbsent ? reinterpret_cast<const int*>(interpreter + offset) : nullptr;
}

bool IsCollecting(const PythonRuntime& python) {
  const int* flag = CollectingFlag(python);
  return flag != nullptr && *flag == 1;
}

}  // namespace vramtrace::shim

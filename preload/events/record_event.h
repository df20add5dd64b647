// The step that all hooks share: add the stacks to an event, and publish it.
#pragma once

#include <string_view>

#include "events/shape_view.h"
#include "protocol/records.h"

namespace vramtrace::shim {

// Which stacks an event gets.
enum class Stacks {
  kBoth,
  kPythonIfAny,  // The native stack only if there is no Python one, or the user asked for it.
  kNone,
};

// The parts of an event that are interned, and that the event then names by id.
struct Details {
  const ShapeView* shape = nullptr;
  std::string_view name = {};
  // The name's text never changes, so it can be cached by its address.
  bool name_is_constant = false;
  std::string_view label = {};
  std::string_view tensor_name = {};  // Of a pool's block.
  // The Python stack that the event gets if its thread has none, since it works for another.
  uint32_t callers_stack = 0;
};

// Once the event's stacks and details have been interned, this takes no lock, touches no heap and
// makes no system call. `caller` is the hook's return address.
void RecordEvent(protocol::Event& event, Stacks stacks, const void* caller,
                 const Details& details = {});

inline constexpr size_t kMaxLabelBytes = 256;

// Records a mark, or either end of a region. protocol/records.h explains `stream` and `id`.
void RecordMark(protocol::Action action, uint64_t stream, uint64_t id, const char* label,
                const void* caller);

// If set, the thread's next pinned allocation is flagged as a segment. That allocation clears it,
// since an exception may skip the code that set it.
inline constinit thread_local bool t_pins_segment = false;

// The framework's own id for this thread's current stream on a device, or 0 for the default one.
// An allocator keeps a cache for each stream, but does not tell the driver whose a segment is.
uint64_t FrameworkStream(int device);
void SetFrameworkStream(int device, uint64_t stream);

}  // namespace vramtrace::shim

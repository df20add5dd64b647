// The step that all hooks share: add the stacks to an event, and publish it.
#pragma once

#include <string_view>

#include "events/shape_view.h"
#include "protocol/records.h"

namespace vramtrace::shim {

enum class Stacks {
  kBoth,
  kPythonIfAny,  // The native stack only if there is no Python one, or the user asked for it.
  kNone,
};

// What an event names by id.
struct Details {
  const ShapeView* shape = nullptr;
  std::string_view name = {};
  bool name_is_constant = false;
  std::string_view label = {};
};

// For an event whose stacks and details are known, this takes no lock, touches no heap and makes no
// system call. `caller` is the hook's return address.
void RecordEvent(protocol::Event& event, Stacks stacks, const void* caller,
                 const Details& details = {});

inline constexpr size_t kMaxLabelBytes = 256;

// A mark or either end of a region; protocol/records.h explains `stream` and `id`.
void RecordMark(protocol::Action action, uint64_t stream, uint64_t id, const char* label,
                const void* caller);

// While it is positive, what this thread allocates is an allocator's segment.
inline constinit thread_local int t_segment_depth = 0;

// So is the next block that it pins. That block clears it, since an exception may skip whoever set
// it.
inline constinit thread_local bool t_pins_segment = false;

}  // namespace vramtrace::shim

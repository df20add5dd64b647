// The step that all hooks share: add the stacks to an event, and publish it.
#pragma once

#include "protocol/records.h"

namespace vramtrace::shim {

class ShapeHint;

enum class Stacks {
  kBoth,
  kPythonIfAny,  // The native stack only if there is no Python one, or the user asked for it.
};

// For an event whose stacks and shape are known, this takes no lock, touches no heap and makes no
// system call. `caller` is the hook's return address.
void RecordEvent(protocol::Event& event, Stacks stacks, const void* caller,
                 const ShapeHint* shape = nullptr);

}  // namespace vramtrace::shim

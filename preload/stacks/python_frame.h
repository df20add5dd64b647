// Reads one of this thread's Python frames, for a hook that needs more of it than its line. Like a
// stack walk, it needs no GIL.
#pragma once

#include <cstdint>
#include <string_view>

#include "stacks/python_runtime.h"

namespace vramtrace::shim {

class PythonFrame {
 public:
  // Converts to false if the thread runs no Python, or one whose frames we cannot read.
  static PythonFrame Innermost() {
    const PythonRuntime* python = FindPython();
    if (python == nullptr || python->layout == nullptr || python->phase() != PythonPhase::kRunning)
      return {nullptr, nullptr};
    const void* thread = python->this_thread_state();
    return {python, thread == nullptr ? nullptr : InnermostFrame(*python->layout, thread)};
  }

  explicit operator bool() const { return frame_ != nullptr; }
  PythonFrame Caller() const {
    return {python_, Field<const void*>(frame_, layout().frame_previous)};
  }

  const void* code() const { return Untagged(layout().frame_code); }
  const void* first_local() const { return Untagged(layout().frame_locals); }

  // The name must be ASCII.
  bool Runs(std::string_view function) const {
    constexpr uint8_t kCompactAscii = 0x60;
    if (code() == nullptr || Field<void*>(code(), kObjectType) != python_->code_type) return false;
    const auto* name = Field<const char*>(code(), layout().code_name);
    return (Field<uint8_t>(name, kStringState) & kCompactAscii) == kCompactAscii &&
           function ==
               std::string_view(name + layout().ascii_data, Field<size_t>(name, kStringLength));
  }

 private:
  // It passes over the frames that the interpreter makes for itself.
  PythonFrame(const PythonRuntime* python, const void* frame) : python_(python), frame_(frame) {
    while (frame_ != nullptr && layout().frame_owner != kAbsent &&
           Field<char>(frame_, layout().frame_owner) >= kFirstNonPythonOwner)
      frame_ = Field<const void*>(frame_, layout().frame_previous);
  }

  const PythonLayout& layout() const { return *python_->layout; }
  const void* Untagged(int offset) const {
    return reinterpret_cast<const void*>(Field<uintptr_t>(frame_, offset) & ~uintptr_t{3});
  }

  const PythonRuntime* python_;
  const void* frame_;
};

}  // namespace vramtrace::shim

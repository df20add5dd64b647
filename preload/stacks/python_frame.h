// Reads one of this thread's Python frames, for a hook that needs more of it than its line. Like a
// stack walk, it needs no GIL.
#pragma once

#include <cstdint>
#include <string_view>

#include "stacks/python_runtime.h"

namespace vramtrace::shim {

// The text of a str, or nothing if it is not plain ASCII.
inline std::string_view AsciiOf(const PythonLayout& layout, const void* string) {
  constexpr uint8_t kCompactAscii = 0x60;
  if ((StateOfString(layout, string) & kCompactAscii) != kCompactAscii) return {};
  return {static_cast<const char*>(string) + layout.ascii_data,
          Field<size_t>(string, layout.past_header(kStringLength))};
}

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

  // Null if it takes none. It may be a cell, if an inner function uses it.
  const void* first_argument() const {
    return is_of_code() && Field<int>(code(), layout().code_arguments) > 0 ? first_local()
                                                                           : nullptr;
  }

  // The name must be ASCII.
  bool Runs(std::string_view function) const {
    return is_of_code() &&
           function == AsciiOf(layout(), Field<const void*>(code(), layout().code_name));
  }

 private:
  // It passes over the frames that the interpreter makes for itself.
  PythonFrame(const PythonRuntime* python, const void* frame) : python_(python), frame_(frame) {
    while (frame_ != nullptr && layout().frame_owner != kAbsent &&
           Field<char>(frame_, layout().frame_owner) >= kFirstNonPythonOwner)
      frame_ = Field<const void*>(frame_, layout().frame_previous);
  }

  bool is_of_code() const {
    return code() != nullptr && TypeOfObject(layout(), code()) == python_->code_type;
  }
  const PythonLayout& layout() const { return *python_->layout; }
  const void* Untagged(int offset) const {
    return reinterpret_cast<const void*>(Field<uintptr_t>(frame_, offset) & ~uintptr_t{3});
  }

  const PythonRuntime* python_;
  const void* frame_;
};

}  // namespace vramtrace::shim

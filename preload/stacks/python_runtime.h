// Finds the Python interpreter in this process, if there is one. None of these functions needs the
// GIL.
#pragma once

#include "stacks/python_layout.h"

namespace vramtrace::shim {

enum class PythonPhase { kRunning, kFinalizing, kGone };

struct PythonRuntime {
  PythonPhase phase() const {
    if (is_finalizing() == 0) return PythonPhase::kRunning;
    return main_interpreter() != nullptr ? PythonPhase::kFinalizing : PythonPhase::kGone;
  }

  const PythonLayout* layout;  // Null for a Python whose frames we cannot read.
  const char* version;
  void* code_type;
  void* state;  // _PyRuntime, or null.
  void* (*this_thread_state)();
  void* (*main_interpreter)();
  int (*is_finalizing)();
};

// Null if the process has no Python.
const PythonRuntime* FindPython();

// Makes FindPython search again. Call it when a new module is seen, which may be a Python that was
// loaded late.
void LookForPythonAgain();

}  // namespace vramtrace::shim

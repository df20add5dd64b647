// The hooks from which Python's heap is walked. They run with the GIL and with every frame intact.
#include "base/system.h"
#include "hooks/torch/abi.h"
#include "hooks/torch/python_objects.h"
#include "keepers/schedule.h"

namespace vramtrace::shim::torch {

// These hand a tensor to Python.
VRAMTRACE_TORCH_HOOK(void*, WrapTensor, (const void* tensor),
                     "_Z16THPVariable_WrapRKN2at10TensorBaseE") {
  NoteMissingHooks();
  keepers::WalkIfAsked();
  return VRAMTRACE_REAL(WrapTensor)(tensor);
}

VRAMTRACE_TORCH_HOOK(void*, WrapMovedTensor, (void* tensor),
                     "_Z16THPVariable_WrapON2at10TensorBaseE") {
  NoteMissingHooks();
  keepers::WalkIfAsked();
  return VRAMTRACE_REAL(WrapMovedTensor)(tensor);
}

VRAMTRACE_TORCH_HOOK(
    void, RaiseInPython, (const void* exception),
    "_ZN5torch29translate_exception_to_pythonERKNSt15__exception_ptr13exception_ptrE") {
  const PythonObjects* python = keepers::g_ran_out ? PythonObjects::Find() : nullptr;
  if (python != nullptr && python->holds_gil()) keepers::WalkIfRanOut();
  VRAMTRACE_REAL(RaiseInPython)(exception);
}

// For the Python package, which calls it with the GIL.
VRAMTRACE_EXPORT void vramtrace_python_find_keepers() { keepers::WalkForProgram(); }

}  // namespace vramtrace::shim::torch

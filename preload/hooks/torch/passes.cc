// The hooks that tell when a model is called, and when an optimizer steps. Neither need allocate,
// and a stack cannot tell one layer from the next, so the analyzer could not count steps without
// them.
#include <atomic>
#include <string_view>

#include "events/record_event.h"
#include "hooks/torch/abi.h"
#include "stacks/python_frame.h"

namespace vramtrace::shim::torch {
namespace {

void RecordPass(const void* module, const void* caller) {
  protocol::Event event{.address = reinterpret_cast<uintptr_t>(module),
                        .action = protocol::Action::kBeginPass};
  RecordEvent(event, Stacks::kPythonIfAny, caller);
}

// Module._call_impl begins by asking for the tracer's state. Operators ask too, from other
// addresses, so that of the first call from that function is kept.
constinit std::atomic<const void*> g_module_caller = nullptr;

[[gnu::noinline]] void NoteModuleCall(const void* caller) {
  const PythonFrame call = PythonFrame::Innermost();
  if (!call || !call.Runs("_call_impl")) return;
  g_module_caller.store(caller, std::memory_order_relaxed);

  // In _call_impl, `self` may be in a cell.
  const PythonFrame wrapper = call.Caller();
  if (!wrapper || !wrapper.Runs("_wrapped_call_impl")) return;
  for (PythonFrame frame = wrapper.Caller(); frame; frame = frame.Caller()) {
    if (frame.code() == wrapper.code()) return;
  }
  RecordPass(wrapper.first_local(), caller);
}

}  // namespace

VRAMTRACE_TORCH_HOOK(const void*, GetTracingState, (), "_ZN5torch3jit6tracer15getTracingStateEv") {
  const void* caller = __builtin_return_address(0);
  const void* known = g_module_caller.load(std::memory_order_relaxed);
  if (known == nullptr || known == caller) NoteModuleCall(caller);
  return VRAMTRACE_REAL(GetTracingState)();
}

// torch.optim opens a range for the profiler around each step, whether or not one runs.
VRAMTRACE_TORCH_HOOK(Returned, EnterRange, (const String* name, const void* arguments),
                     "_ZN5torch8autograd8profiler25record_function_enter_newERKNSt7__cxx1112basic_"
                     "stringIcSt11char_traitsIcESaIcEEERKSt8optionalIS7_E") {
  if (std::string_view(name->data, name->size).starts_with("Optimizer.step#"))
    RecordPass(nullptr, __builtin_return_address(0));
  return VRAMTRACE_REAL(EnterRange)(name, arguments);
}

}  // namespace vramtrace::shim::torch

// The hooks that tell when a model is called, and when an optimizer steps. Neither need allocate,
// and a stack cannot tell one layer from the next, so the analyzer could not count steps without
// them.
#include <atomic>
#include <string_view>

#include "events/record_event.h"
#include "hooks/torch/abi.h"
#include "hooks/torch/members.h"
#include "host/text.h"
#include "keepers/schedule.h"
#include "stacks/python_frame.h"
#include "stacks/python_stack.h"
#include "stacks/running_module.h"

namespace vramtrace::shim::torch {
namespace {

void RecordPass(const void* module, uint8_t flags, const void* caller) {
  protocol::Event event{.address = reinterpret_cast<uintptr_t>(module),
                        .action = protocol::Action::kBeginPass,
                        .flags = flags};
  RecordEvent(event, Stacks::kPythonIfAny, caller);
}

// A model's own method may call its parts without being called itself, as generate() and
// Lightning's training_step() do. So the model is the outermost `self` that has the module.
void PublishModelOf(const PythonObjects& python, PythonFrame call) {
  Object outermost = nullptr;
  for (PythonFrame frame = call.Caller(); frame; frame = frame.Caller()) {
    Object self = frame.first_argument();
    if (self != nullptr && PythonObjects::TypeOf(self) == "cell")
      self = Field<Object>(self, kCellContents);
    if (self != nullptr && python.BaseOf(self, "Module") != nullptr) outermost = self;
    // A layer that is run again for its backward pass has its names already.
    if (frame.Runs("_engine_run_backward")) return;
  }
  t_backward_member = 0;  // A backward pass that threw has left it set.
  const Object module = call.first_local();
  if (outermost == nullptr || !PublishModel(python, outermost, module))
    PublishModel(python, module, module);
}

// The code of torch.optim's wrapper around step(). Its first local is the tuple of its arguments.
constinit std::atomic<const void*> g_step_code = nullptr;
constinit thread_local int t_open_steps = 0;

// The state is complete when the step's range ends, even if that is by an exception.
[[gnu::noinline]] void NoteEndOfRange() {
  PythonFrame frame = PythonFrame::Innermost();
  if (frame && frame.Runs("__call__")) frame = frame.Caller();
  if (!frame || !frame.Runs("__exit__")) return;
  frame = frame.Caller();
  const PythonObjects* python = PythonObjects::Find();
  if (!frame || frame.code() != g_step_code || python == nullptr) return;
  --t_open_steps;
  // The operator has let go of the GIL, and holds no lock.
  const int state = python->TakeGil();
  const Object optimizer = python->FirstOfTuple(frame.first_local());
  if (optimizer != nullptr && python->BaseOf(optimizer, "Optimizer") != nullptr)
    PublishOptimizer(*python, optimizer);
  keepers::WalkIfStepsGain();
  python->ReleaseGil(state);
}

void NoteStep(const void* caller) {
  RecordPass(nullptr, 0, caller);
  PythonFrame frame = PythonFrame::Innermost();
  if (frame && frame.Runs("__call__")) frame = frame.Caller();
  if (!frame || !frame.Runs("__enter__") || !frame.Caller() || !frame.Caller().Runs("wrapper"))
    return;
  g_step_code = frame.Caller().code();
  ++t_open_steps;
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
  const Object module = wrapper.first_local();
  const PythonObjects* python = PythonObjects::Find();
  if (python == nullptr || !python->holds_gil() || python->BaseOf(module, "Module") == nullptr)
    return RecordPass(module, 0, caller);

  if (g_module_call.load(std::memory_order_relaxed) == nullptr) g_module_call = wrapper.code();
  if (InheritedPythonStack() == 0) PublishModelOf(*python, wrapper);
  const bool is_evaluating =
      python->IsFalse(python->ItemOf(python->AttributesOf(module), "training"));
  RecordPass(module, is_evaluating ? protocol::kEvaluating : 0, caller);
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
  if (protocol::StartsWith({name->data, name->size}, "Optimizer.step#"))
    NoteStep(__builtin_return_address(0));
  return VRAMTRACE_REAL(EnterRange)(name, arguments);
}

VRAMTRACE_TORCH_HOOK(void, EndRange, (void* range), "_ZN2at14RecordFunction3endEv") {
  VRAMTRACE_REAL(EndRange)(range);
  if (t_open_steps > 0) NoteEndOfRange();
}

}  // namespace vramtrace::shim::torch

#include "hooks/record_event.h"

#include <atomic>

#include "hooks/shape_hint.h"
#include "recorder/config.h"
#include "recorder/recorder.h"
#include "stacks/native_stack.h"
#include "stacks/python_runtime.h"
#include "stacks/python_stack.h"

namespace vramtrace::shim {
namespace {

using protocol::Action;

constinit std::atomic<bool> g_in_teardown = false;

void Mark(const Recording& recording, Action action) {
  protocol::Event mark{.action = action};
  recording.Publish(mark);
  g_in_teardown.store(action == Action::kTeardownBegan, std::memory_order_relaxed);
}

// Python's shutdown frees every tensor. Marking where it begins lets views end just before it.
void MarkTeardown(const Recording& recording, PythonPhase phase, bool allocates) {
  const bool marked = g_in_teardown.load(std::memory_order_relaxed);
  if (!marked && phase == PythonPhase::kFinalizing) {
    Mark(recording, Action::kTeardownBegan);
  } else if (marked && allocates && phase != PythonPhase::kFinalizing) {
    Mark(recording, Action::kTeardownEnded);
  }
}

}  // namespace

void RecordEvent(protocol::Event& event, Stacks stacks, const void* caller,
                 const ShapeHint* shape) {
  const bool allocates =
      event.action == Action::kAllocate || event.action == Action::kAllocateFailed;
  const Recording recording(allocates ? Recording::kStartIfNeeded : Recording::kIfStarted);
  if (!recording) return;

  // The native stack goes first: unwinding is what notices a Python that was loaded late.
  const bool native = stacks == Stacks::kBoth || config().native_stacks;
  if (native) event.native_stack = CaptureNativeStack(caller);
  const PythonRuntime* python = FindPython();
  if (python != nullptr) {
    const PythonPhase phase = python->phase();
    MarkTeardown(recording, phase, allocates);
    if (phase == PythonPhase::kRunning) event.python_stack = CapturePythonStack(*python);
  }
  if (!native && event.python_stack == 0) event.native_stack = CaptureNativeStack(caller);
  if (shape != nullptr) event.shape = shape->Intern();
  recording.Publish(event);
}

}  // namespace vramtrace::shim

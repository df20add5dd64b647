// Gives the allocations of the backward pass a Python line. Autograd's device threads have no
// Python frames of their own, so each inherits the stack of the backward() call whose graph it is
// working on. That keeps concurrent calls apart. They get the module that made their node, too.
#include <array>
#include <utility>

#include "base/intern_table.h"
#include "base/slow_lock.h"
#include "hooks/torch/abi.h"
#include "keepers/torch_heap.h"
#include "recorder/recorder.h"
#include "stacks/python_stack.h"
#include "stacks/running_module.h"

namespace vramtrace::shim::torch {
namespace {

// A std::shared_ptr<GraphTask>, which begins with the pointer.
using GraphTaskRef = const void* const*;

// Maps a graph task to the number of the thread that started it (high half) and that thread's
// Python stack (low half).
constinit InternTable g_backward_calls(12);
constinit std::atomic<uint32_t> g_thread_count = 0;
constinit thread_local uint32_t t_thread_number = 0;

Key KeyOf(GraphTaskRef task) {
  return {reinterpret_cast<uintptr_t>(*task), g_process_epoch.load(std::memory_order_relaxed)};
}

// The module of each node that has not been worked on, below the node's address. A node takes more
// than 128 bytes, so one only pushes out another that lies a multiple of 32 MiB away.
constexpr int kMemberBits = 20;
constinit std::array<std::atomic<uint64_t>, 1 << 18> g_node_modules = {};

std::atomic<uint64_t>& SlotOf(const void* node) {
  return g_node_modules[(reinterpret_cast<uintptr_t>(node) >> 7) % g_node_modules.size()];
}

uint64_t TagOf(const void* node) { return reinterpret_cast<uintptr_t>(node) >> 4 << kMemberBits; }

uint32_t TakeModuleOf(const void* node) {
  const uint64_t member = SlotOf(node).load(std::memory_order_relaxed) ^ TagOf(node);
  if (member >> kMemberBits != 0) return 0;
  SlotOf(node).store(0, std::memory_order_relaxed);
  return static_cast<uint32_t>(member);
}

// The scope of one backward() call. It records the pass, and notes the caller's stack for the
// threads that will work on the graph.
class BackwardCall {
 public:
  explicit BackwardCall(GraphTaskRef task) {
    const Recording recording(Recording::kIfStarted);
    const PythonRuntime* python = recording ? FindPython() : nullptr;
    const bool running = python != nullptr && python->phase() == PythonPhase::kRunning;
    if (t_thread_number == 0) t_thread_number = ++g_thread_count;
    protocol::Event pass{.python_stack = running ? CapturePythonStack(*python) : 0,
                         .action = protocol::Action::kBeginPass};
    stack_ = pass.python_stack;
    if (running) recording.Publish(pass);
    const uint64_t call = uint64_t{t_thread_number} << 32 | pass.python_stack;
    if (g_backward_calls.Find(KeyOf(task)) == call) return;
    const SlowLock lock;
    g_backward_calls.Set(KeyOf(task), call);
  }

  // Restores the inherited stack. A device thread that waits in a nested backward() works on other
  // graphs meanwhile, which changes it.
  ~BackwardCall() {
    InheritPythonStack(inherited_);
    protocol::Event end{.python_stack = stack_, .action = protocol::Action::kEndBackward};
    if (const Recording recording(Recording::kIfStarted); recording && stack_ != 0)
      recording.Publish(end);
  }
  BackwardCall(const BackwardCall&) = delete;
  BackwardCall& operator=(const BackwardCall&) = delete;

 private:
  uint32_t inherited_ = InheritedPythonStack();
  uint32_t stack_ = 0;
};

}  // namespace

#define VRAMTRACE_BACKWARD_HOOK(name, node_pointer)                                               \
  VRAMTRACE_TORCH_HOOK(Returned, name,                                                            \
                       (void* engine, GraphTaskRef task, void* root, void* inputs),               \
                       "_ZN5torch8autograd6Engine23execute_with_graph_taskERKSt10shared_ptrINS0_" \
                       "9GraphTaskEE" node_pointer "ONS0_11InputBufferE") {                       \
    const BackwardCall call(task);                                                                \
    return VRAMTRACE_REAL(name)(engine, task, root, inputs);                                      \
  }

VRAMTRACE_BACKWARD_HOOK(RunGraphOfSharedNodes, "S2_INS0_4NodeEE")
VRAMTRACE_BACKWARD_HOOK(RunGraphOfIntrusiveNodes,
                        "N3c1013intrusive_ptrINS0_4NodeENS7_6detail34intrusive_target_default_null_"
                        "typeIS9_EEEE")

// The inherited stack is left in place afterwards, because the node's inputs are freed only once
// this has returned.
VRAMTRACE_TORCH_HOOK(void, EvaluateNode,
                     (void* engine, GraphTaskRef task, void* node, void* inputs, const void* queue),
                     "_ZN5torch8autograd6Engine17evaluate_functionERSt10shared_ptrINS0_"
                     "9GraphTaskEEPNS0_4NodeERNS0_11InputBufferERKS2_INS0_10ReadyQueueEE") {
  const uint64_t call = g_backward_calls.Find(KeyOf(task));
  if (call == 0) {
    static constinit Notice notice;
    notice.Give("some of autograd's allocations have no line: their backward() call was not seen");
  }
  if (call >> 32 != t_thread_number) InheritPythonStack(static_cast<uint32_t>(call));
  const uint32_t outer = std::exchange(t_backward_member, TakeModuleOf(node));
  VRAMTRACE_REAL(EvaluateNode)(engine, task, node, inputs, queue);
  t_backward_member = outer;
}

// An edge begins with its node.
VRAMTRACE_TORCH_HOOK(void, SetGradientEdge, (const void* const* tensor, const void* const* edge),
                     "_ZN5torch8autograd4impl17set_gradient_edgeERKN2at6TensorENS0_4EdgeE") {
  const void* node = *edge;
  if (g_module_call.load(std::memory_order_relaxed) != nullptr)
    SlotOf(node).store(TagOf(node) ^ RunningModule(), std::memory_order_relaxed);
  VRAMTRACE_REAL(SetGradientEdge)(tensor, edge);
  keepers::TorchHeap::CheckNodeOfTensor(*tensor, node);
}

}  // namespace vramtrace::shim::torch

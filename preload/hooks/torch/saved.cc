// The hooks that tell which blocks autograd saves for a backward pass, and which become gradients.
#include "events/record_event.h"
#include "hooks/torch/abi.h"
#include "hooks/torch/members.h"
#include "stacks/running_module.h"

namespace vramtrace::shim::torch {
namespace {

// The first tensor whose gradient this thread has asked for since it began to accumulate one.
struct Gradient {
  const void* weight;
  const void* const* tensor;
};
constinit thread_local Gradient t_gradient = {};

}  // namespace

// Its first word is the tensor that it holds, which it does not if the program's hooks have packed
// the tensor.
VRAMTRACE_TORCH_HOOK(void, SaveTensor,
                     (const void* const* saved, const void* const* tensor, bool is_output,
                      bool is_view),
                     "_ZN5torch8autograd13SavedVariableC1ERKN2at6TensorEbb") {
  protocol::Event event{.address = BlockOf(*tensor), .action = protocol::Action::kIsSaved};
  VRAMTRACE_REAL(SaveTensor)(saved, tensor, is_output, is_view);
  if (event.address == 0) return;
  const bool is_packed = BlockOf(*saved) != event.address;
  RecordEvent(event, is_packed ? Stacks::kPythonIfAny : Stacks::kNone, __builtin_return_address(0));
}

VRAMTRACE_TORCH_HOOK(const void* const*, GradientOf, (const void* tensor),
                     "_ZN3c1010TensorImpl12mutable_gradEv") {
  const void* const* gradient = VRAMTRACE_REAL(GradientOf)(tensor);
  if (t_gradient.weight == nullptr) t_gradient = {tensor, gradient};
  return gradient;
}

namespace {

// It acts once the real function's result is in its place, which a hook cannot name.
struct Accumulation {
  Accumulation() { t_gradient = {}; }
  Accumulation(const Accumulation&) = delete;
  Accumulation& operator=(const Accumulation&) = delete;
  ~Accumulation() {
    if (t_gradient.weight == nullptr) return;
    // For the hooks that follow, such as those that shard the gradient.
    t_backward_member = MemberOfWeight(t_gradient.weight);
    protocol::Event event{.address = BlockOf(*t_gradient.tensor),
                          .action = protocol::Action::kIsGradient,
                          .object = BlockOf(t_gradient.weight)};
    if (event.address != 0) RecordEvent(event, Stacks::kNone, nullptr);
  }
};

}  // namespace

VRAMTRACE_TORCH_HOOK(Returned, AccumulateGradient, (void* node, void* gradients),
                     "_ZN5torch8autograd14AccumulateGrad5applyEOSt6vectorIN2at6TensorESaIS4_EE") {
  const Accumulation accumulation;
  return VRAMTRACE_REAL(AccumulateGradient)(node, gradients);
}

}  // namespace vramtrace::shim::torch

#include "replay/frameworks.h"

#include <algorithm>

#include "host/text.h"

namespace vramtrace {
namespace {

using protocol::BaseName;
using protocol::Has;

bool HasAnyPart(std::string_view path, const Framework::Patterns& parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [path](std::string_view part) { return Has(path, part); });
}

bool TorchBypassesCache(std::string_view function) {
  return function.ends_with("::uncached_allocate") ||
         function.ends_with("::NativeCachingAllocator::allocate") ||
         Has(function, "::NativeCachingAllocator::raw_alloc");
}

// PyTorch's GPU kernels, and the libraries that they call, use its allocator directly.
bool TorchTakesWorkspaces(std::string_view module, std::string_view function) {
  return protocol::StartsWithAny(BaseName(module), {"libtorch_cuda", "libtorch_hip"}) &&
         !function.starts_with("at::native::resize_bytes");
}

template <typename Value>
std::optional<Value> Apply(std::vector<FunctionRule<Value>> Framework::* rules,
                           std::string_view file, std::string_view function) {
  for (const Framework& framework : Frameworks()) {
    for (const FunctionRule<Value>& rule : framework.*rules) {
      if (rule.Matches(file, function)) return rule.value;
    }
  }
  return std::nullopt;
}

}  // namespace

const std::vector<Framework>& Frameworks() {
  static const std::vector<Framework> table = {
      {},
      {.name = "PyTorch",
       .libraries = {"/libtorch", "/libc10"},
       .allocator_libraries = {"libc10_cuda.", "libc10_hip."},
       .bypasses_cache = TorchBypassesCache,
       .takes_workspaces = TorchTakesWorkspaces,
       .phases = {{"/torch/nn/modules/module.py", {"_wrapped_call_impl"}, Phase::kForward},
                  {"", {"forward"}, Phase::kForward},
                  {"", {"generate"}, Phase::kGenerate},
                  {"/torch/autograd/graph.py", {"_engine_run_backward"}, Phase::kBackward},
                  {"/torch/optim/optimizer.py", {"wrapper"}, Phase::kOptimizer},
                  {"/torch/",
                   {"__init__", "_apply", "load", "load_state_dict", "__deepcopy__"},
                   Phase::kSetUp},
                  {"/transformers/", {"__init__", "from_pretrained"}, Phase::kSetUp},
                  {"/transformers/core_model_loading.py", {}, Phase::kSetUp},
                  {"/safetensors/", {}, Phase::kSetUp}},
       .categories = {{"/transformers/cache_utils.py", {}, Category::kKvCache},
                      {"/torch/optim/", {"_init_group"}, Category::kOptimizerState},
                      {"/torch/nn/parallel/distributed.py",
                       {"_ddp_init_helper", "_pre_forward"},
                       Category::kCommunication},
                      {"/torch/distributed/utils.py",
                       {"_sync_params_and_buffers"},
                       Category::kCommunication},
                      {"/torch/distributed/utils.py", {"_alloc_storage"}, Category::kWeights},
                      {"/_fsdp_collectives.py", {}, Category::kCommunication},
                      {"/_fsdp_param.py",
                       {"alloc_storage", "init_all_gather_outputs", "_init_sharded_param"},
                       Category::kWeights},
                      {"/fsdp/_runtime_utils.py", {"_reduce_grad"}, Category::kCommunication},
                      {"/fsdp/_flat_param.py",
                       {"shard", "init_flat_param_attributes", "flatten_tensors"},
                       Category::kWeights},
                      {"/torch/serialization.py", {}, Category::kOther},
                      {"/torch/", {"__deepcopy__"}, Category::kOther},
                      {"/torch/nn/modules/", {"__init__", "_apply"}, Category::kWeights},
                      {"/transformers/core_model_loading.py", {}, Category::kWeights},
                      {"/transformers/modeling_utils.py", {"from_pretrained"}, Category::kWeights}},
       .checkpoint_file = "/torch/utils/checkpoint.py",
       .tensor_class = "<class 'torch.Tensor'>",
       .dtype_prefix = "torch.",
       .fragmentation_setting = "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True",
       .release_call = "torch.cuda.empty_cache()",
       .limit_setting = "set_per_process_memory_fraction",
       .bulk_update_prefix = "_multi_tensor_",
       .bulk_update_setting = "foreach=False or fused=True"},
      {.name = "TensorFlow",
       .libraries = {"/libtensorflow", "/_pywrap_tensorflow"},
       .arena_allocator = "BFCAllocator::",
       .arena_setting = "TF_GPU_ALLOCATOR=cuda_malloc_async"},
      {.name = "JAX",
       .libraries = {"/jaxlib/", "/jax_plugins/"},
       .arena_allocator = "BFCAllocator::",
       .arena_setting = "XLA_PYTHON_CLIENT_ALLOCATOR=platform"},
      {.name = "CuPy", .libraries = {"/cupy/", "/cupy_backends/"}},
      {.name = "ggml", .libraries = {"/libggml"}},
      {.name = "MLX", .libraries = {"/libmlx"}},
  };
  return table;
}

FrameworkId FrameworkOfLibrary(std::string_view module) {
  for (size_t id = 0; id < Frameworks().size(); ++id) {
    if (HasAnyPart(module, Frameworks()[id].libraries)) return static_cast<FrameworkId>(id);
  }
  return kNoFramework;
}

const Framework* FrameworkOfAllocator(std::string_view module) {
  for (const Framework& framework : Frameworks()) {
    for (const std::string_view library : framework.allocator_libraries) {
      if (BaseName(module).starts_with(library)) return &framework;
    }
  }
  return nullptr;
}

bool TakesArenas(std::string_view function) {
  return std::any_of(
      Frameworks().begin(), Frameworks().end(), [function](const Framework& framework) {
        return !framework.arena_allocator.empty() && Has(function, framework.arena_allocator);
      });
}

std::optional<Category> CategoryOf(std::string_view python_file, std::string_view function) {
  return Apply(&Framework::categories, python_file, function);
}

Phase PhaseOf(std::string_view python_file, std::string_view function) {
  return Apply(&Framework::phases, python_file, function).value_or(Phase::kNone);
}

}  // namespace vramtrace

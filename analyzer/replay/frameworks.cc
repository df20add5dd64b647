#include "replay/frameworks.h"

#include <algorithm>
#include <charconv>

#include "host/text.h"
#include "protocol/pool_names.h"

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

// As in "blk.7.attn_q.weight" and "cache_k_l7".
std::optional<uint32_t> LlamaLayerOf(std::string_view name) {
  const size_t digits = name.find_first_of("0123456789");
  if (digits == std::string_view::npos) return std::nullopt;
  const std::string_view before = name.substr(0, digits);
  uint32_t layer = 0;
  const bool is_layer =
      before == "blk." || (before.starts_with("cache_") && before.ends_with("_l"));
  return is_layer &&
                 std::from_chars(&name[digits], name.data() + name.size(), layer).ec == std::errc()
             ? std::optional(layer)
             : std::nullopt;
}

// A recurrent model's state has other names, and a fixed size.
bool LlamaGrowsWithContext(std::string_view name) {
  return name.starts_with("cache_k_l") || name.starts_with("cache_v_l");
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
       .pool = protocol::kTensorFlowPool,
       .blocks_word = "tensors",
       .opens_every_gpu = true,
       .arena_allocator = "BFCAllocator::",
       .arena_setting = "TF_GPU_ALLOCATOR=cuda_malloc_async",
       .growth_setting = "TF_FORCE_GPU_ALLOW_GROWTH=true",
       .fragmentation_setting = "TF_GPU_ALLOCATOR=cuda_malloc_async",
       .limit_setting = "the logical device's memory_limit"},
      {.name = "JAX",
       .libraries = {"/jaxlib/", "/jax_plugins/"},
       .pool = protocol::kJaxPool,
       .blocks_word = "buffers",
       .opens_every_gpu = true,
       .arena_allocator = "BFCAllocator::",
       .arena_setting = "XLA_PYTHON_CLIENT_ALLOCATOR=platform",
       .growth_setting = "XLA_PYTHON_CLIENT_PREALLOCATE=false",
       .fragmentation_setting = "XLA_PYTHON_CLIENT_ALLOCATOR=cuda_async",
       .limit_setting = "XLA_PYTHON_CLIENT_MEM_FRACTION"},
      {.name = "CuPy",
       .libraries = {"/cupy/", "/cupy_backends/"},
       .pool = protocol::kCupyPool,
       .blocks_word = "arrays",
       .release_call = "cupy.get_default_memory_pool().free_all_blocks()",
       .limit_setting = "CUPY_GPU_MEMORY_LIMIT or set_limit()"},
      {.name = "ggml",
       .libraries = {"/libggml"},
       .pool = protocol::kGgmlPool,
       .file_pool = protocol::kGgmlFilePool,
       .blocks_word = "tensors and buffers",
       .opens_every_gpu = true,
       .layer_of = LlamaLayerOf,
       .grows_with_context = LlamaGrowsWithContext,
       .layers_option = "--n-gpu-layers",
       .context_option = "--ctx-size",
       .remedies =
           {{Category::kWeights,
             "put fewer layers on the GPU (--n-gpu-layers), or take a smaller quantisation"},
            {Category::kKvCache,
             "shorten the context (--ctx-size), or quantise the cache (--cache-type-k)"},
            {Category::kTemporaries, "lower --ubatch-size"}}},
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

FrameworkId FrameworkOfPool(std::string_view pool) {
  for (size_t id = 0; id < Frameworks().size() && !pool.empty(); ++id) {
    if (pool == Frameworks()[id].pool || pool == Frameworks()[id].file_pool)
      return static_cast<FrameworkId>(id);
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

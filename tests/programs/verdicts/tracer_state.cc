// The one function of PyTorch's that announces a module's call, for Pythons that have no PyTorch.
namespace torch::jit::tracer {

[[gnu::visibility("default")]] const void* getTracingState() { return nullptr; }  // NOLINT

}  // namespace torch::jit::tracer

// It is called as PyTorch's binding calls it, through the dynamic linker.
extern "C" [[gnu::visibility("default")]] bool IsTracing() {
  return torch::jit::tracer::getTracingState() != nullptr;
}

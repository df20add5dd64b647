#include "hooks/xla/tensorflow.h"

#include "base/system.h"
#include "hooks/xla/allocator.h"
#include "hooks/xla/open_call.h"
#include "loader/real_function.h"
#include "protocol/pool_names.h"

namespace vramtrace::shim::xla {
namespace {

constexpr const char* kExecute = "TFE_Execute";
constexpr const char* kRunSession = "TF_SessionRun";

void Execute(Original real, void* operation, void* results, int* count, void* status) {
  const OpenCall call;
  real.Call<void>(operation, results, count, status);
}

void RunSession(Original real, void* session, void* options, void* inputs, void* input_values,
                int input_count, void* outputs, void* output_values, int output_count,
                void* targets, int target_count, void* metadata, void* status) {
  const OpenCall call;
  real.Call<void>(session, options, inputs, input_values, input_count, outputs, output_values,
                  output_count, targets, target_count, metadata, status);
}

[[gnu::always_inline]] inline Original Find(const char* symbol) {
  const void* caller = __builtin_return_address(0);
  return {RealFunction(symbol, caller), caller};
}

// A virtual call may come from anywhere, so the real method is the one beside the object's table.
[[gnu::always_inline]] inline Original MethodOf(const char* symbol, void* allocator) {
  return {RealFunction(symbol, *static_cast<void**>(allocator)), __builtin_return_address(0)};
}

// Unlike FunctionBeside, it does not search again and again for a function that is not there.
constinit char g_absent = 0;
void* FindOrAbsent(const char* name, const void* function) {
  void* found = FindOnlyBeside(name, function);
  return found != nullptr ? found : &g_absent;
}

void* Beside(const char* name, const void* function) {
  void* found = CachedLookup(FindOrAbsent, name, function);
  return found != &g_absent ? found : nullptr;
}

}  // namespace

[[gnu::visibility("default")]] void*
AllocateRaw(void* allocator, size_t alignment, size_t bytes, const void* attributes) asm(
    "_ZN3tsl12BFCAllocator11AllocateRawEmmRKNS_20AllocationAttributesE");
[[gnu::visibility("default")]] void DeallocateRaw(void* allocator, void* address) asm(
    "_ZN3tsl12BFCAllocator13DeallocateRawEPv");

void* AllocateRaw(void* allocator, size_t alignment, size_t bytes, const void* attributes) {
  const Original real = MethodOf(kAllocateSymbol, allocator);
  const AllocatorClass methods{protocol::kTensorFlowPool, Beside(kSizeSymbol, real.function),
                               Beside(kGnuNameSymbol, real.function),
                               Beside(kLlvmNameSymbol, real.function)};
  if (methods.size_of == nullptr) return real.Call<void*>(allocator, alignment, bytes, attributes);
  return AllocateBlock(methods, real, allocator, alignment, bytes, attributes);
}

void DeallocateRaw(void* allocator, void* address) {
  FreeBlock(protocol::kTensorFlowPool, MethodOf(kFreeSymbol, allocator), allocator, address);
}

// NOLINTBEGIN(readability-identifier-naming)
VRAMTRACE_EXPORT void TFE_Execute(void* operation, void* results, int* count, void* status) {
  Execute(Find(kExecute), operation, results, count, status);
}

VRAMTRACE_EXPORT void TF_SessionRun(void* session, void* options, void* inputs, void* input_values,
                                    int input_count, void* outputs, void* output_values,
                                    int output_count, void* targets, int target_count,
                                    void* metadata, void* status) {
  RunSession(Find(kRunSession), session, options, inputs, input_values, input_count, outputs,
             output_values, output_count, targets, target_count, metadata, status);
}
// NOLINTEND(readability-identifier-naming)

Wrap* WrapperFor(const char* symbol) {
  if (SameText(symbol, kExecute)) return Thunks<Execute, 2>::For;
  return SameText(symbol, kRunSession) ? Thunks<RunSession, 2>::For : nullptr;
}

}  // namespace vramtrace::shim::xla

#include "hooks/torch/release_check.h"

#include <array>
#include <cstdint>

#include "base/readable.h"
#include "base/system.h"
#include "loader/real_function.h"
#include "recorder/recorder.h"

namespace vramtrace::shim::torch {
namespace {

constexpr const char* kCannotTell = "categories and modules may be wrong or missing: this PyTorch";

const char* FindMissingHook() {
  const std::array symbols = {kSymbolOfSaveTensor,      kSymbolOfAccumulateGradient,
                              kSymbolOfGradientOf,      kSymbolOfEnterRange,
                              kSymbolOfEndRange,        kSymbolOfGetTracingState,
                              kSymbolOfSetGradientEdge, kSymbolOfEvaluateNode};
  for (const char* symbol : symbols) {
    if (AnyDefinition(symbol) == nullptr) return symbol;
  }
  return nullptr;
}

// An object points past the first two entries of its class's table of functions.
bool HasClass(uintptr_t object, const char* table, std::atomic<uintptr_t>& cached) {
  if (cached == 0) cached = reinterpret_cast<uintptr_t>(AnyDefinition(table)) + 2 * sizeof(void*);
  return Peek(object, 0) == cached;
}

}  // namespace

void NoteMissingHooks() {
  static constinit bool has_looked = false;
  static constinit const char* missing = nullptr;
  if (!has_looked) [[unlikely]] {
    has_looked = true;
    missing = FindMissingHook();
  }
  static constinit Notice notice;
  if (missing != nullptr) [[unlikely]]
    notice.Give("%s has no %s", kCannotTell, missing);
}

bool LearnTensors(const void* tensor) {
  // A tensor may be undefined, sparse or a wrapper, so one that does not fit proves nothing.
  constexpr int kMostMisfits = 256;
  static constinit std::atomic<int> misfits = 0;
  static constinit std::atomic<uintptr_t> tensor_class = 0;
  static constinit std::atomic<uintptr_t> storage_class = 0;
  if (tensor == nullptr) return false;
  const KeepErrno keep_errno;
  const auto object = reinterpret_cast<uintptr_t>(tensor);
  if (HasClass(Peek(object, 2 * sizeof(void*)), "_ZTVN3c1011StorageImplE", storage_class))
    return g_knows_tensors = true;
  static constinit Notice notice;
  if (HasClass(object, "_ZTVN3c1010TensorImplE", tensor_class) && ++misfits >= kMostMisfits)
    notice.Give("%s's tensors have an unknown layout", kCannotTell);
  return false;
}

}  // namespace vramtrace::shim::torch

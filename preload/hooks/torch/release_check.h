// Checks at run time what the hooks assume of PyTorch, so that a new release either works as it is
// or gets a note. --ops and the walk for keepers check their own layouts.
#pragma once

#include <atomic>

namespace vramtrace::shim::torch {

// The mangled names of the hooks without which an answer would be wrong, and not just absent.
extern constinit const char* const kSymbolOfSaveTensor;
extern constinit const char* const kSymbolOfAccumulateGradient;
extern constinit const char* const kSymbolOfGradientOf;
extern constinit const char* const kSymbolOfEnterRange;
extern constinit const char* const kSymbolOfEndRange;
extern constinit const char* const kSymbolOfGetTracingState;
extern constinit const char* const kSymbolOfSetGradientEdge;
extern constinit const char* const kSymbolOfEvaluateNode;

// Gives a note if PyTorch lacks one of those functions. Call it with the GIL.
void NoteMissingHooks();

// Set once a TensorImpl has been seen to begin with the pointer to its StorageImpl.
inline constinit std::atomic<bool> g_knows_tensors = false;

// Returns whether this TensorImpl shows that. It cannot fault, and gives a note if none does.
bool LearnTensors(const void* tensor);

}  // namespace vramtrace::shim::torch

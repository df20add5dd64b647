// What would a longer context, or another layer on the GPU, cost a language model? This is for the
// frameworks whose tensors' names tell their layers.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "analysis/analysis.h"

namespace vramtrace {

// Of one device at its peak.
struct ModelCosts {
  FrameworkId framework = kNoFramework;
  std::map<std::string, uint64_t> weights_by_dtype = {};
  uint64_t context_tokens = 0;
  uint64_t context_bytes = 0;  // The part of the KV cache that grows with the context.
  uint64_t layers = 0;         // Of the whole model.
  uint64_t gpu_layers = 0;     // On any GPU.
  // With their part of the KV cache. Layers move to the GPU from the last to the first.
  std::optional<uint64_t> next_layer_bytes = {};
  std::optional<uint64_t> last_layer_bytes = {};
};

std::optional<ModelCosts> FindModelCosts(const ProcessAnalysis& process, Device device);

// The bytes at the device's peak that lie in a mapped model file.
uint64_t MappedWeightBytes(const ProcessAnalysis& process, Device device);

}  // namespace vramtrace

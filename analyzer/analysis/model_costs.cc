#include "analysis/model_costs.h"

#include <algorithm>
#include <span>

#include "analysis/contents.h"

namespace vramtrace {
namespace {

FrameworkId FrameworkWithLayers(const ProcessAnalysis& process, const Account& account) {
  for (const Holding& holding : account.HoldingsAtPeak()) {
    const FrameworkId id = FrameworkOfPool(process.replay->sites().names()[holding.name]);
    if (holding.role == Role::kPooled && Frameworks()[id].layer_of != nullptr) return id;
  }
  return kNoFramework;
}

// All but the innermost size, which is the width of a token's row.
uint64_t RowsOf(const Shape& shape) {
  if (shape.sizes.empty()) return 0;
  uint64_t rows = 1;
  for (const int64_t size : std::span(shape.sizes).first(shape.sizes.size() - 1)) {
    rows *= static_cast<uint64_t>(size);
  }
  return rows;
}

struct LayerBytes {
  bool has_weights_on_gpu = false;
  uint64_t on_host = 0;
  uint64_t here = 0;
};

void AddLayers(const std::map<uint32_t, LayerBytes>& layers, ModelCosts& costs) {
  costs.layers = layers.size();
  for (const auto& [number, layer] : layers) {
    if (!layer.has_weights_on_gpu) costs.next_layer_bytes = layer.on_host;
    if (layer.has_weights_on_gpu && costs.gpu_layers++ == 0 && layer.here > 0)
      costs.last_layer_bytes = layer.here;
  }
}

}  // namespace

std::optional<ModelCosts> FindModelCosts(const ProcessAnalysis& process, Device device) {
  const auto& accounts = process.replay->ledger().accounts();
  ModelCosts costs{FrameworkWithLayers(process, accounts.at(device))};
  if (costs.framework == kNoFramework) return std::nullopt;
  const Framework& framework = Frameworks()[costs.framework];
  const Catalog& catalog = process.replay->catalog();
  std::map<uint32_t, LayerBytes> layers;
  std::map<uint64_t, uint64_t> cache_by_tokens;
  std::map<std::string, int> times_named;
  for (const auto& [other, account] : accounts) {
    for (const Block& block : BlocksAtPeak(process, other)) {
      const Shape* shape = catalog.FindShape(block.shape);
      if (block.framework != costs.framework || shape == nullptr) continue;
      const std::string name = catalog.PathOf(block.labels.member);
      const bool is_weight = block.labels.category == Category::kWeights;
      if (other == device && is_weight) costs.weights_by_dtype[shape->dtype_name] += block.bytes;
      if (other == device && framework.grows_with_context(name))
        cache_by_tokens[RowsOf(*shape)] += block.bytes;
      if (const std::optional<uint32_t> number = framework.layer_of(name)) {
        ++times_named[name];
        LayerBytes& layer = layers[*number];
        layer.has_weights_on_gpu = layer.has_weights_on_gpu || (is_weight && other.is_gpu());
        if (!other.is_gpu()) layer.on_host += block.bytes;
        if (other == device) layer.here += block.bytes;
      }
    }
  }
  // With two models or two contexts, a name does not tell which of them a tensor is of.
  if (std::any_of(times_named.begin(), times_named.end(),
                  [](const auto& entry) { return entry.second > 1; }))
    return costs;
  // A layer with a sliding window has fewer rows, which do not grow.
  if (!cache_by_tokens.empty())
    std::tie(costs.context_tokens, costs.context_bytes) = *cache_by_tokens.rbegin();
  if (device.is_gpu()) AddLayers(layers, costs);
  return costs;
}

uint64_t MappedWeightBytes(const ProcessAnalysis& process, Device device) {
  for (const Holding& holding : process.replay->ledger().accounts().at(device).HoldingsAtPeak()) {
    const std::string& pool = process.replay->sites().names()[holding.name];
    if (holding.role == Role::kPooled && !pool.empty() &&
        pool == Frameworks()[FrameworkOfPool(pool)].file_pool)
      return holding.bytes;
  }
  return 0;
}

}  // namespace vramtrace

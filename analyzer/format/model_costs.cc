#include "format/model_costs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "format/table.h"
#include "format/text.h"

namespace vramtrace {
namespace {

constexpr size_t kDtypesShown = 5;

std::string FormatDtypes(const ModelCosts& costs) {
  std::vector<std::pair<uint64_t, std::string>> dtypes;
  dtypes.reserve(costs.weights_by_dtype.size());
  for (const auto& [dtype, bytes] : costs.weights_by_dtype)
    dtypes.emplace_back(bytes, fmt::format("{} {}", Printable(dtype), FormatBytes(bytes)));
  std::sort(dtypes.rbegin(), dtypes.rend());
  std::string text;
  for (size_t i = 0; i < std::min(dtypes.size(), kDtypesShown); ++i)
    text += (i == 0 ? "  weights by type: " : ", ") + dtypes[i].second;
  return text.empty() ? "" : text + (dtypes.size() > kDtypesShown ? ", and others\n" : "\n");
}

}  // namespace

std::string FormatModelCosts(const ProcessAnalysis& process, Device device, bool ran_out) {
  const std::optional<ModelCosts> costs = FindModelCosts(process, device);
  if (!costs) return {};
  const Framework& framework = Frameworks()[costs->framework];
  const char sign = ran_out ? '-' : '+';
  Rows rows;
  if (costs->context_bytes > 0) {
    rows.push_back(
        {"", sign + FormatBytes(costs->context_bytes / (ran_out ? 2 : 1)),
         fmt::format("{} the context of {} ({}), in the KV cache; the compute buffer may {} too",
                     ran_out ? "half" : "twice", FormatCount(costs->context_tokens, "token"),
                     framework.context_option, ran_out ? "shrink" : "grow")});
  }
  if (const auto layer = ran_out ? costs->last_layer_bytes : costs->next_layer_bytes) {
    rows.push_back({"", sign + FormatBytes(*layer),
                    fmt::format("one layer {} on the GPU ({}), where {} of {} are",
                                ran_out ? "fewer" : "more", framework.layers_option,
                                FormatCount(costs->gpu_layers), FormatCount(costs->layers))});
  }
  if (rows.empty()) return FormatDtypes(*costs);
  return fmt::format("{}  {}:\n{}", FormatDtypes(*costs),
                     ran_out ? "to leave more room" : "what more would cost", FormatTable(rows, 2));
}

std::string FormatMappedWeights(const ProcessAnalysis& process, Device device) {
  const uint64_t bytes = MappedWeightBytes(process, device);
  if (bytes == 0) return {};
  return fmt::format(
      "  {} of the weights lie in the mapped model file, which the system can share, drop and read "
      "again\n",
      FormatBytes(bytes));
}

json::Json ModelCostRows(const ProcessAnalysis& process) {
  json::Json rows = json::Json::array();
  for (const auto& [device, account] : process.accounts) {
    const std::optional<ModelCosts> costs = FindModelCosts(process, device);
    if (!costs) continue;
    rows.push_back(
        {{"device", json::NameOf(device)},
         {"context_tokens", json::OrNull(costs->context_bytes > 0, costs->context_tokens)},
         {"context_bytes", json::OrNull(costs->context_bytes > 0, costs->context_bytes)},
         {"layers", json::OrNull(costs->layers > 0, costs->layers)},
         {"gpu_layers", json::OrNull(costs->layers > 0, costs->gpu_layers)},
         {"next_layer_bytes", json::OrNull(costs->next_layer_bytes)},
         {"mapped_bytes", MappedWeightBytes(process, device)}});
  }
  return rows;
}

}  // namespace vramtrace

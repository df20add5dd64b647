// What a language model's context and layers cost, in words and as JSON.
#pragma once

#include <string>

#include "analysis/model_costs.h"
#include "format/json.h"

namespace vramtrace {

// What more of each would cost or, if the device ran out, what less would save. Empty for a device
// that has no such model.
std::string FormatModelCosts(const ProcessAnalysis& process, Device device, bool ran_out);

// One line, or nothing.
std::string FormatMappedWeights(const ProcessAnalysis& process, Device device);

// The rows of all the process's devices.
json::Json ModelCostRows(const ProcessAnalysis& process);

}  // namespace vramtrace

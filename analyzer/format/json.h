// What the --json forms of the views have in common. Their keys may be added to, and never changed.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "analysis/analysis.h"

namespace vramtrace::json {

using Json = nlohmann::ordered_json;

inline Json OrNull(bool known, Json value) { return known ? std::move(value) : Json(); }

inline Json OrNull(const std::string& text) { return OrNull(!text.empty(), text); }

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

// The keys of both objects.
Json With(Json object, const Json& more);

Json Pid(const ProcessAnalysis& process);
Json Rank(const ProcessInfo& process);
Json NameOf(Device device);
Json Whose(const ProcessAnalysis& process, Device device);  // pid and device.
Json Place(const Site& site);  // file, line, function, source and cell.
Json Stack(const std::vector<StackEntry>& frames);
Json ModulePath(const Block& block, const Catalog& catalog);
Json Tensor(const Shape* shape);       // shape and dtype.
Json Facts(const DeviceFacts& facts);  // All but which device it is.

// The content, between whether the run's figures are whole and its notes.
std::string Dump(const Analysis& analysis, const Json& content);
std::string Dump(const Json& view);

}  // namespace vramtrace::json

// What the JSON of several views has in common.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "views/out_of_memory.h"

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
Json NameOf(Device device);
Json Place(const Site& site);          // file, line, function and source.
Json Tensor(const Shape* shape);       // shape and dtype.
Json Facts(const DeviceFacts& facts);  // All but which device it is.
Json Verdict(const OutOfMemory& verdict);

// Every view says whether its figures are whole.
std::string Dump(const Analysis& analysis, const Json& content);
std::string Dump(const Json& view);

}  // namespace vramtrace::json

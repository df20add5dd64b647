// The names of functions, pools and libraries, each with one id. Id 0 is the empty name.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <vector>

namespace vramtrace {

using NameId = uint16_t;

class Names {
 public:
  NameId Intern(const std::string& name) {
    if (name.empty() || (names_.size() > UINT16_MAX && !ids_.contains(name))) return 0;
    const auto [entry, is_new] = ids_.try_emplace(name, static_cast<NameId>(names_.size()));
    if (is_new) names_.push_back(name);
    return entry->second;
  }

  const std::string& operator[](NameId id) const { return names_[id]; }

  void Serialize(auto& archive) { archive(names_, ids_); }

 private:
  std::vector<std::string> names_{""};
  absl::flat_hash_map<std::string, NameId> ids_;
};

}  // namespace vramtrace

// Sums bytes over a model's tree of modules, in which numbered siblings of one class are one node.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "replay/catalog.h"

namespace vramtrace {

class ModuleTree {
 public:
  struct Node {
    // Whether its instances hold about the same, so that "6 × 230 MiB" is true.
    bool are_equal() const;

    std::string path;  // With * for the numbers: "transformer.h.*". Empty for a model.
    std::string type;
    size_t parent = 0;
    bool is_numbered = false;
    uint64_t bytes = 0;  // With its children's.
    uint64_t own_bytes = 0;
    std::map<uint32_t, uint64_t> instances = {};  // The bytes of each of its modules.
    std::vector<size_t> children = {};
  };

  explicit ModuleTree(const Catalog& catalog) : catalog_(&catalog) {}

  void Add(uint32_t member, uint64_t bytes);

  // The first is above the models, and its own bytes belong to no module.
  const std::vector<Node>& nodes() const { return nodes_; }
  // Its path, with the number of a node that has only one instance.
  std::string PathOf(const Node& node) const;
  // The outermost nodes that are numbered or have no children, and the others that have bytes of
  // their own. Each comes with the bytes that it stands for, largest first.
  std::vector<std::pair<const Node*, uint64_t>> Parts() const;

 private:
  size_t NodeOf(uint32_t module);

  const Catalog* catalog_;
  std::vector<Node> nodes_{1};
  absl::flat_hash_map<uint32_t, size_t> by_module_;
  absl::flat_hash_map<std::tuple<size_t, std::string, std::string>, size_t> by_name_;
};

bool IsNumbered(const Member& member);

}  // namespace vramtrace

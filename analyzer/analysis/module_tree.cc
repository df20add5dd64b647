#include "analysis/module_tree.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace vramtrace {

bool IsNumbered(const Member& member) {
  return !member.name.empty() &&
         std::all_of(member.name.begin(), member.name.end(), absl::ascii_isdigit);
}

bool ModuleTree::Node::are_equal() const {
  const uint64_t mean = bytes / std::max<size_t>(instances.size(), 1);
  return std::all_of(instances.begin(), instances.end(), [mean](const auto& instance) {
    return std::max(instance.second, mean) - std::min(instance.second, mean) <= mean / 10;
  });
}

size_t ModuleTree::NodeOf(uint32_t module) {
  const Member* member = catalog_->FindMember(module);
  if (member == nullptr) return 0;
  if (const auto known = by_module_.find(module); known != by_module_.end()) return known->second;

  const size_t parent = NodeOf(member->parent);
  const std::string name = IsNumbered(*member) ? "*" : member->name;
  const auto [entry, is_new] = by_name_.try_emplace({parent, name, member->type}, nodes_.size());
  const size_t node = entry->second;
  if (is_new) {
    const std::string outer = nodes_[parent].path;
    nodes_.push_back(
        {outer.empty() ? name : outer + '.' + name, member->type, parent, IsNumbered(*member)});
    nodes_[parent].children.push_back(node);
  }
  return by_module_[module] = node;
}

void ModuleTree::Add(uint32_t member, uint64_t bytes) {
  uint32_t module = catalog_->ModuleOf(member);
  size_t node = NodeOf(module);
  nodes_[node].own_bytes += bytes;
  for (; node != 0; node = nodes_[node].parent, module = catalog_->FindMember(module)->parent) {
    nodes_[node].bytes += bytes;
    nodes_[node].instances[module] += bytes;
  }
  nodes_.front().bytes += bytes;
}

std::string ModuleTree::PathOf(const Node& node) const {
  return node.instances.size() == 1 ? catalog_->PathOf(node.instances.begin()->first) : node.path;
}

std::vector<std::pair<const ModuleTree::Node*, uint64_t>> ModuleTree::Parts() const {
  std::vector<std::pair<const Node*, uint64_t>> parts;
  for (std::vector<size_t> open = {0}; !open.empty();) {
    const Node& node = nodes_[open.back()];
    open.pop_back();
    const bool is_whole = node.is_numbered && node.instances.size() > 1;
    if (is_whole || node.own_bytes > 0)
      parts.emplace_back(&node, is_whole ? node.bytes : node.own_bytes);
    if (!is_whole) open.insert(open.end(), node.children.begin(), node.children.end());
  }
  std::stable_sort(parts.begin(), parts.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  return parts;
}

}  // namespace vramtrace

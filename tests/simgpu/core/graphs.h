// Graphs. An allocation node gets its address when it is made, and its memory on each launch.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/usage.h"

namespace simgpu {

using Dependencies = std::span<const Handle>;

template <typename VendorNode>
Dependencies After(const VendorNode* nodes, size_t count) {
  return {reinterpret_cast<const Handle*>(nodes), nodes != nullptr ? count : 0};
}

struct GraphAllocation {
  size_t bytes;
  Place place;
  std::shared_ptr<void> pages;
  bool freed_by_own_graph = false;
  bool freed_by_other_graph = false;
  bool address_passed_on = false;
};

struct Node {
  // CUDA and ROCm 6 number them alike.
  enum Type { kWork = 0, kEmpty = 5, kAllocation = 10, kFree = 11 };

  Type type;
  std::shared_ptr<GraphAllocation> allocation = nullptr;
  std::function<void()> work = nullptr;
};

struct Graph {
  // In the order of their making, which respects their dependencies.
  std::vector<Handle> nodes;
  std::weak_ptr<void> instance;
  // During a recapture, the allocations that have yet to be made again, the last first.
  std::vector<std::shared_ptr<GraphAllocation>> to_repeat = {};

  bool HasMemoryNodes() const;
};

bool IsGraph(Handle graph);
Status CreateGraph(Handle* graph);
Status CloneGraph(Handle* clone, Handle graph);
Status DestroyGraph(Handle graph);
// Empties the graph for a recapture, in which its allocations get the addresses that they had.
Status ReopenGraph(Handle graph);
Status GetNodes(Handle graph, Handle* nodes, size_t* count);

Status AddEmptyNode(Handle* node, Handle graph, Dependencies after);
Status AddWorkNode(Handle* node, Handle graph, Dependencies after, std::function<void()> work);
Status AddAllocationNode(Handle* node, Handle graph, Dependencies after, Place place, size_t bytes,
                         void** address);
Status AddFreeNode(Handle* node, Handle graph, Dependencies after, void* address);

struct NodeInfo {
  Node::Type type;
  void* address = nullptr;
  size_t bytes = 0;
  Place place = {};
};

Status DescribeNode(Handle node, NodeInfo* info);

}  // namespace simgpu

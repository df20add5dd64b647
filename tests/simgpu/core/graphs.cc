#include "core/graphs.h"

#include <algorithm>

#include "core/blocks.h"
#include "core/handles.h"
#include "core/machine.h"

namespace simgpu {
namespace {

// The newest allocation node to have been given each address.
using AllocationsByAddress = std::map<void*, std::weak_ptr<GraphAllocation>>;

bool Has(const Graph& graph, Node::Type type, const GraphAllocation* allocation) {
  return std::ranges::any_of(graph.nodes, [&](Handle handle) {
    const auto node = Handles<Node>::Find(handle);
    return node->type == type && node->allocation.get() == allocation;
  });
}

// Null unless a node can be added like this.
std::shared_ptr<Graph> GraphToExtend(const Handle* node, Handle graph, Dependencies after) {
  auto found = Handles<Graph>::Find(graph);
  if (node == nullptr || found == nullptr) return nullptr;
  const auto is_in_graph = [&](Handle other) {
    return std::find(found->nodes.rbegin(), found->nodes.rend(), other) != found->nodes.rend();
  };
  return std::ranges::all_of(after, is_in_graph) ? found : nullptr;
}

Handle Append(Graph& graph, Node node) {
  return graph.nodes.emplace_back(Handles<Node>::Add(std::make_shared<Node>(std::move(node))));
}

Status AddNode(Handle* handle, Handle graph, Dependencies after, Node node) {
  const auto lock = Lock();
  const auto found = GraphToExtend(handle, graph, after);
  return found != nullptr ? Give(handle, Append(*found, std::move(node))) : kInvalidValue;
}

// Allocations of one graph whose lifetimes cannot overlap may have one address.
std::shared_ptr<void> PagesFor(size_t bytes, Dependencies after) {
  for (Handle handle : after) {
    const auto node = Handles<Node>::Find(handle);
    if (node->type != Node::kFree) continue;
    GraphAllocation& freed = *node->allocation;
    if (freed.freed_by_own_graph && !freed.address_passed_on && freed.bytes >= bytes) {
      freed.address_passed_on = true;
      return freed.pages;
    }
  }
  void* address = bytes <= Capacity() ? TakePages(bytes) : nullptr;
  if (address == nullptr) return nullptr;
  return {address, [bytes](void* pages) {
            Immortal<AllocationsByAddress>().erase(pages);
            GiveBackPages(pages, bytes);
          }};
}

}  // namespace

bool Graph::HasMemoryNodes() const {
  return std::ranges::any_of(
      nodes, [](Handle node) { return Handles<Node>::Find(node)->allocation != nullptr; });
}

bool IsGraph(Handle graph) {
  const auto lock = Lock();
  return Handles<Graph>::Find(graph) != nullptr;
}

Status CreateGraph(Handle* graph) {
  if (graph == nullptr) return kInvalidValue;
  const auto lock = Lock();
  return Give(graph, Handles<Graph>::Add(std::make_shared<Graph>()));
}

Status CloneGraph(Handle* clone, Handle graph) {
  const auto lock = Lock();
  const auto original = Handles<Graph>::Find(graph);
  if (original == nullptr) return kInvalidValue;
  if (original->HasMemoryNodes()) return kNotSupported;
  if (const Status error = CreateGraph(clone)) return error;
  for (Handle node : original->nodes) {
    Append(*Handles<Graph>::Find(*clone), *Handles<Node>::Find(node));
  }
  return kOk;
}

Status DestroyGraph(Handle graph) {
  const auto lock = Lock();
  const auto found = Handles<Graph>::Find(graph);
  if (found == nullptr) return kInvalidValue;
  for (Handle node : found->nodes) Handles<Node>::Remove(node);
  Handles<Graph>::Remove(graph);
  return kOk;
}

Status ReopenGraph(Handle graph) {
  const auto lock = Lock();
  const auto found = Handles<Graph>::Find(graph);
  if (found == nullptr) return kInvalidValue;
  for (; !found->nodes.empty(); found->nodes.pop_back()) {
    const auto node = Handles<Node>::Find(found->nodes.back());
    if (node->type == Node::kAllocation) found->to_repeat.push_back(node->allocation);
    Handles<Node>::Remove(found->nodes.back());
  }
  return kOk;
}

Status GetNodes(Handle graph, Handle* nodes, size_t* count) {
  const auto lock = Lock();
  const auto found = Handles<Graph>::Find(graph);
  if (found == nullptr || count == nullptr) return kInvalidValue;
  if (nodes == nullptr) return Give(count, found->nodes.size());
  std::fill_n(nodes, *count, nullptr);
  *count = std::min(*count, found->nodes.size());
  std::copy_n(found->nodes.begin(), *count, nodes);
  return kOk;
}

Status AddEmptyNode(Handle* node, Handle graph, Dependencies after) {
  return AddNode(node, graph, after, {Node::kEmpty});
}

Status AddWorkNode(Handle* node, Handle graph, Dependencies after, std::function<void()> work) {
  return AddNode(node, graph, after, {Node::kWork, nullptr, std::move(work)});
}

Status AddAllocationNode(Handle* node, Handle graph, Dependencies after, Place place, size_t bytes,
                         void** address) {
  const auto lock = Lock();
  const auto found = GraphToExtend(node, graph, after);
  if (found == nullptr || address == nullptr || bytes == 0) return kInvalidValue;
  std::shared_ptr<GraphAllocation> allocation;
  if (found->to_repeat.empty()) {
    allocation =
        std::make_shared<GraphAllocation>(GraphAllocation{bytes, place, PagesFor(bytes, after)});
  } else {
    allocation = found->to_repeat.back();
    if (allocation->bytes != bytes) return kInvalidValue;
    allocation->freed_by_own_graph = false;
    found->to_repeat.pop_back();
  }
  if (allocation->pages == nullptr) return kOutOfMemory;
  *address = allocation->pages.get();
  Immortal<AllocationsByAddress>()[*address] = allocation;
  return Give(node, Append(*found, {Node::kAllocation, allocation}));
}

Status AddFreeNode(Handle* node, Handle graph, Dependencies after, void* address) {
  const auto lock = Lock();
  const auto found = GraphToExtend(node, graph, after);
  const auto entry = Immortal<AllocationsByAddress>().find(address);
  if (found == nullptr || entry == Immortal<AllocationsByAddress>().end()) return kInvalidValue;
  const auto allocation = entry->second.lock();
  if (allocation == nullptr || allocation->freed_by_own_graph ||
      Has(*found, Node::kFree, allocation.get())) {
    return kInvalidValue;
  }
  const bool own = Has(*found, Node::kAllocation, allocation.get());
  if (own && allocation->freed_by_other_graph) return kInvalidValue;
  (own ? allocation->freed_by_own_graph : allocation->freed_by_other_graph) = true;
  return Give(node, Append(*found, {Node::kFree, allocation}));
}

Status DescribeNode(Handle node, NodeInfo* info) {
  const auto lock = Lock();
  const auto found = Handles<Node>::Find(node);
  if (found == nullptr) return kInvalidValue;
  const GraphAllocation* allocation = found->allocation.get();
  if (allocation == nullptr) return Give(info, NodeInfo{found->type});
  return Give(info,
              NodeInfo{found->type, allocation->pages.get(), allocation->bytes, allocation->place});
}

}  // namespace simgpu

// The hooks for graphs. An allocation node gets its address when it is added, but memory is
// allocated and freed only when the graph is launched. So these hooks record each graph's plan of
// allocations and frees, which the replay applies at each launch.
#include "hooks/gpu/driver_call.h"
#include "hooks/gpu/hooks.h"

namespace vramtrace::shim::gpu {
namespace {

void Publish(const DriverCall& traced, Action action, Handle graph, uint64_t address = 0) {
  if (HasPlans() && graph != 0) {
    traced.Publish({.address = address, .action = action, .object = graph}, Stacks::kNone);
  }
}

void ReplacePlan(const DriverCall& traced, Handle graph, Handle source) {
  Publish(traced, Action::kClearPlan, graph);
  Publish(traced, Action::kAppendPlan, graph, source);
}

int Planned(const DriverCall& traced, Handle graph, const AllocationNode& node) {
  return traced.Allocated(&node.address, {.bytes = node.bytes,
                                          .place = Place::Of(node.pool.type, node.pool.location),
                                          .memory = Memory::kStreamOrdered,
                                          .graph = graph});
}

int Planned(const DriverCall& traced, Handle graph, const NodeParameters* node) {
  if (!traced.is_recorded() || node == nullptr) return traced.status();
  if (node->type == kAllocationNode) return Planned(traced, graph, node->allocation);
  if (traced.status() != kSuccess) return traced.status();
  if (node->type == kFreeNode) Publish(traced, Action::kPlanFree, graph, node->freed);
  if (node->type == kChildGraphNode) Publish(traced, Action::kAppendPlan, graph, node->child_graph);
  return kSuccess;
}

}  // namespace

// A capture that fails destroys its graph without a call that we see, and the handle can be reused.
// So each new graph starts by clearing its plan.
int CreateGraph(Call call, Handle* graph, Word flags) {
  DriverCall traced(call);
  if (traced.Run(graph, flags) && graph != nullptr) Publish(traced, Action::kClearPlan, *graph);
  return traced.status();
}

int BeginCapture(Call call, Handle stream, Word mode) {
  DriverCall traced(call);
  if (!traced.Run(stream, mode)) return traced.status();
  ++g_open_captures;
  if (HasPlans()) Publish(traced, Action::kClearPlan, CaptureOf(call, stream).graph);
  return traced.status();
}

// The graph keeps its nodes, and so its plan.
int BeginCaptureToGraph(Call call, Word stream, Word graph, Word c, Word d, Word e, Word f) {
  DriverCall traced(call);
  if (traced.Run(stream, graph, c, d, e, f)) ++g_open_captures;
  return traced.status();
}

// A recapture makes each of the graph's nodes again.
int BeginRecapture(Call call, Word stream, Word mode, Handle graph, Word d, Word e) {
  DriverCall traced(call);
  if (!traced.Run(stream, mode, graph, d, e)) return traced.status();
  ++g_open_captures;
  Publish(traced, Action::kClearPlan, graph);
  return traced.status();
}

// A capture that has gone wrong ends too, with an error.
int EndCapture(Call call, Handle stream, Word graph) {
  DriverCall traced(call);
  traced.Run(stream, graph);
  if (traced.is_recorded() && g_open_captures > 0) --g_open_captures;
  return traced.status();
}

int AddAllocationNode(Call call, Word node, Handle graph, Word after, Word count,
                      AllocationNode* parameters) {
  DriverCall traced(call);
  traced.Run(node, graph, after, count, parameters);
  return parameters != nullptr ? Planned(traced, graph, *parameters) : traced.status();
}

int AddFreeNode(Call call, Word node, Handle graph, Word after, Word count, Address address) {
  DriverCall traced(call);
  if (traced.Run(node, graph, after, count, address)) {
    Publish(traced, Action::kPlanFree, graph, address);
  }
  return traced.status();
}

int AddNode(Call call, Word node, Handle graph, Word after, Word count,
            NodeParameters* parameters) {
  DriverCall traced(call);
  traced.Run(node, graph, after, count, parameters);
  return Planned(traced, graph, parameters);
}

int AddNodeWithEdges(Call call, Word node, Handle graph, Word after, Word edges, Word count,
                     NodeParameters* parameters) {
  DriverCall traced(call);
  traced.Run(node, graph, after, edges, count, parameters);
  return Planned(traced, graph, parameters);
}

// cudaGraphAddNode has different parameters in CUDA 12 and 13, under one name. In any other version
// the call is just forwarded, and the driver's hook records it.
int AddRuntimeNode(Call call, Word node, Handle graph, Word c, Word d, Word e, Word f) {
  switch (RuntimeVersion(call) / 1000) {
    case 12:
      return AddNode(call, node, graph, c, d, reinterpret_cast<NodeParameters*>(e));
    case 13:
      return AddNodeWithEdges(call, node, graph, c, d, e, reinterpret_cast<NodeParameters*>(f));
    default:
      return call.Forward(node, graph, c, d, e, f);
  }
}

int CopyGraph(Call call, Handle* copy, Handle graph, Word c, Word d, Word e) {
  DriverCall traced(call);
  if (traced.Run(copy, graph, c, d, e) && copy != nullptr) ReplacePlan(traced, *copy, graph);
  return traced.status();
}

int UpdateGraph(Call call, Handle executable, Handle graph, Word c, Word d) {
  DriverCall traced(call);
  if (traced.Run(executable, graph, c, d)) ReplacePlan(traced, executable, graph);
  return traced.status();
}

int LaunchGraph(Call call, Handle executable, Handle stream) {
  if (!HasPlans()) return call.Forward(executable, stream);
  DriverCall traced(call);
  if (traced.Run(executable, stream)) {
    traced.Publish(
        {.action = Action::kLaunch, .stream = NameStream(call, stream), .object = executable});
  }
  return traced.status();
}

// The event is published first, since another thread can be given the same handle before the call
// returns.
int DestroyGraph(Call call, Handle graph) {
  const DriverCall traced(call);
  Publish(traced, Action::kClearPlan, graph);
  return call.Forward(graph);
}

}  // namespace vramtrace::shim::gpu

// libamdhip64: graphs. Only ROCm 6 has functions that make memory nodes.
#include "core/graphs.h"

#include "core/launches.h"
#include "hip/hip.h"

hipError_t hipGraphCreate(hipGraph_t* graph, unsigned int flags) {
  return SIMGPU_RUN(flags == 0 ? CreateGraph(Out(graph)) : kInvalidValue);
}

hipError_t hipGraphClone(hipGraph_t* clone, hipGraph_t graph) {
  return SIMGPU_RUN(CloneGraph(Out(clone), graph));
}

hipError_t hipGraphDestroy(hipGraph_t graph) { return SIMGPU_RUN(DestroyGraph(graph)); }

hipError_t hipGraphGetNodes(hipGraph_t graph, hipGraphNode_t* nodes, size_t* count) {
  return SIMGPU_RUN(GetNodes(graph, Out(nodes), count));
}

hipError_t hipGraphAddEmptyNode(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after,
                                size_t count) {
  return SIMGPU_RUN(AddEmptyNode(Out(node), graph, After(after, count)));
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph, Flags flags) {
  return SIMGPU_RUN(Instantiate(Out(executable), graph, flags));
}

hipError_t hipGraphInstantiate(hipGraphExec_t* executable, hipGraph_t graph,
                               hipGraphNode_t* /*bad_node*/, char* /*log*/, size_t /*log_bytes*/) {
  return hipGraphInstantiateWithFlags(executable, graph, 0);
}

SIMGPU_SPT(hipGraphLaunch, (hipGraphExec_t executable, hipStream_t stream),
           Launch(executable, {stream, kPerThread}))

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  return SIMGPU_RUN(DestroyExecutable(executable));
}

#if SIMGPU_ROCM >= 6

hipError_t hipGraphAddMemAllocNode(hipGraphNode_t* node, hipGraph_t graph,
                                   const hipGraphNode_t* after, size_t count,
                                   HipAllocationNode* parameters) {
  Place place{};
  if (parameters == nullptr || parameters->poolProps.allocType != hipMemAllocationTypePinned ||
      FindPlace(LocationOf(parameters->poolProps.location), false, &place) != kOk ||
      place.kind != Place::kDevice) {
    return Report(kInvalidValue);
  }
  return SIMGPU_RUN(AddAllocationNode(Out(node), graph, After(after, count), place,
                                      parameters->bytesize, &parameters->dptr));
}

hipError_t hipGraphAddMemFreeNode(hipGraphNode_t* node, hipGraph_t graph,
                                  const hipGraphNode_t* after, size_t count, void* address) {
  return SIMGPU_RUN(AddFreeNode(Out(node), graph, After(after, count), address));
}

hipError_t hipDrvGraphAddMemFreeNode(hipGraphNode_t* node, hipGraph_t graph,
                                     const hipGraphNode_t* after, size_t count, void* address) {
  return hipGraphAddMemFreeNode(node, graph, after, count, address);
}

hipError_t hipGraphAddNode(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after,
                           size_t count, HipNodeParameters* parameters) {
  if (parameters == nullptr) return Report(kInvalidValue);
  switch (parameters->type) {
    case Node::kAllocation:
      return hipGraphAddMemAllocNode(node, graph, after, count, &parameters->alloc);
    case Node::kFree:
      return hipGraphAddMemFreeNode(node, graph, after, count, parameters->free.dptr);
    case Node::kEmpty:
      return hipGraphAddEmptyNode(node, graph, after, count);
    default:
      return Report(kNotSupported);
  }
}

hipError_t hipGraphNodeGetType(hipGraphNode_t node, hipGraphNodeType* type) {
  NodeInfo info{};
  if (const Status error = DescribeNode(node, &info)) return Report(error);
  return Report(Give(type, info.type));
}

hipError_t hipGraphMemAllocNodeGetParams(hipGraphNode_t node, HipAllocationNode* parameters) {
  NodeInfo info{};
  if (DescribeNode(node, &info) != kOk || info.type != Node::kAllocation) {
    return Report(kInvalidValue);
  }
  HipAllocationNode given{{}, nullptr, 0, info.bytes, info.address};
  given.poolProps.allocType = hipMemAllocationTypePinned;
  given.poolProps.location = {hipMemLocationTypeDevice, info.place.device};
  return Report(Give(parameters, given));
}

hipError_t hipGraphInstantiateWithParams(hipGraphExec_t* executable, hipGraph_t graph,
                                         HipInstantiateParameters* parameters) {
  if (parameters == nullptr) return Report(kInvalidValue);
  const hipError_t status = hipGraphInstantiateWithFlags(executable, graph, parameters->flags);
  parameters->result_out = status == hipSuccess ? 0 : 1;
  return status;
}

hipError_t hipGraphUpload(hipGraphExec_t executable, hipStream_t stream) {
  return SIMGPU_RUN(Upload(executable, {stream, false}));
}

hipError_t hipDeviceGetGraphMemAttribute(int device, int attribute, void* value) {
  return SIMGPU_RUN(GetGraphMemory(device, attribute, value));
}

hipError_t hipDeviceSetGraphMemAttribute(int device, int attribute, void* value) {
  return SIMGPU_RUN(ResetGraphMemory(device, attribute, value));
}

hipError_t hipDeviceGraphMemTrim(int device) { return SIMGPU_RUN(TrimGraphMemory(device)); }

#endif

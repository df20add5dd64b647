// libcuda: graphs.
#include "core/graphs.h"

#include "core/launches.h"
#include "driver/driver.h"

namespace {

// The parameters come in two types with the same members.
template <typename Parameters>
Status AddAllocation(CUgraphNode* node, CUgraph graph, Dependencies after, Parameters* parameters) {
  if (parameters == nullptr || parameters->poolProps.allocType != CU_MEM_ALLOCATION_TYPE_PINNED) {
    return kInvalidValue;
  }
  if (parameters->poolProps.handleTypes != CU_MEM_HANDLE_TYPE_NONE) return kNotSupported;
  Place place{};
  if (const Status error = FindPlace(LocationOf(parameters->poolProps.location), false, &place)) {
    return error;
  }
  return AddAllocationNode(Out(node), graph, after, place, parameters->bytesize,
                           Out(&parameters->dptr));
}

Status AddAnyNode(CUgraphNode* node, CUgraph graph, Dependencies after,
                  CUgraphNodeParams* parameters) {
  if (parameters == nullptr) return kInvalidValue;
  switch (parameters->type) {
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return AddAllocation(node, graph, after, &parameters->alloc);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return AddFreeNode(Out(node), graph, after, Address(parameters->free.dptr));
    case CU_GRAPH_NODE_TYPE_EMPTY:
      return AddEmptyNode(Out(node), graph, after);
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return AddWorkNode(Out(node), graph, after, nullptr);
    default:
      return kNotSupported;
  }
}

Status InstantiateWith(CUgraphExec* executable, CUgraph graph,
                       CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  if (parameters == nullptr) return kInvalidValue;
  const Status status = Instantiate(Out(executable), graph, parameters->flags);
  parameters->hErrNode_out = nullptr;
  parameters->result_out =
      status == kOk ? CUDA_GRAPH_INSTANTIATE_SUCCESS : CUDA_GRAPH_INSTANTIATE_ERROR;
  return status;
}

}  // namespace

CUresult cuGraphCreate(CUgraph* graph, unsigned int flags) {
  return Result(flags == 0 ? CreateGraph(Out(graph)) : kInvalidValue);
}

CUresult cuGraphClone(CUgraph* clone, CUgraph graph) {
  return Result(CloneGraph(Out(clone), graph));
}

CUresult cuGraphDestroy(CUgraph graph) { return Result(DestroyGraph(graph)); }

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return Result(GetNodes(graph, Out(nodes), count));
}

CUresult cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                             size_t count) {
  return Result(AddEmptyNode(Out(node), graph, After(after, count)));
}

CUresult cuGraphAddMemAllocNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS* parameters) {
  return Result(AddAllocation(node, graph, After(after, count), parameters));
}

CUresult cuGraphAddMemFreeNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                               size_t count, CUdeviceptr address) {
  return Result(AddFreeNode(Out(node), graph, After(after, count), Address(address)));
}

CUresult cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                        CUgraphNodeParams* parameters) {
  return Result(AddAnyNode(node, graph, After(after, count), parameters));
}

CUresult cuGraphAddNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                           const CUgraphEdgeData* /*edges*/, size_t count,
                           CUgraphNodeParams* parameters) {
  return Result(AddAnyNode(node, graph, After(after, count), parameters));
}

extern "C" CUresult cuGraphAddNode_v3(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                      const CUgraphEdgeData* /*edges*/, size_t count,
                                      CUgraphNodeParams* parameters) {
  return Result(AddAnyNode(node, graph, After(after, count), parameters));
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  NodeInfo info{};
  if (const Status error = DescribeNode(node, &info)) return Result(error);
  return Result(Give(type, info.type));
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* parameters) {
  NodeInfo info{};
  if (DescribeNode(node, &info) != kOk || info.type != Node::kAllocation) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  CUDA_MEM_ALLOC_NODE_PARAMS given{};
  constexpr auto kManagedType = static_cast<CUmemAllocationType>(2);  // From CUDA 13.
  given.poolProps.allocType =
      info.place.kind == Place::kManaged ? kManagedType : CU_MEM_ALLOCATION_TYPE_PINNED;
  given.poolProps.location = {
      info.place.kind == Place::kPinned ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE,
      info.place.device};
  given.bytesize = info.bytes;
  given.dptr = Number(info.address);
  return Result(Give(parameters, given));
}

CUresult cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr* address) {
  NodeInfo info{};
  if (DescribeNode(node, &info) != kOk || info.type != Node::kFree) return CUDA_ERROR_INVALID_VALUE;
  return Result(Give(address, Number(info.address)));
}

CUresult cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, CUgraphNode* /*bad_node*/,
                            char* /*log*/, size_t /*log_bytes*/) {
  return Result(Instantiate(Out(executable), graph, 0));
}

CUresult cuGraphInstantiate_v2(CUgraphExec* executable, CUgraph graph, CUgraphNode* bad_node,
                               char* log, size_t log_bytes) {
  return cuGraphInstantiate(executable, graph, bad_node, log, log_bytes);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, Flags flags) {
  return Result(Instantiate(Out(executable), graph, flags));
}

SIMGPU_PTSZ(cuGraphInstantiateWithParams,
            (CUgraphExec * executable, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS* parameters),
            InstantiateWith(executable, graph, parameters))
SIMGPU_PTSZ(cuGraphUpload, (CUgraphExec executable, CUstream stream),
            Upload(executable, {stream, kPerThread}))
SIMGPU_PTSZ(cuGraphLaunch, (CUgraphExec executable, CUstream stream),
            Launch(executable, {stream, kPerThread}))

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return Result(DestroyExecutable(executable));
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute,
                                      void* value) {
  return Result(GetGraphMemory(device, attribute, value));
}

CUresult cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute,
                                      void* value) {
  return Result(ResetGraphMemory(device, attribute, value));
}

CUresult cuDeviceGraphMemTrim(CUdevice device) { return Result(TrimGraphMemory(device)); }

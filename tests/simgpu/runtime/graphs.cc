// libcudart: graphs.
#include "runtime/runtime.h"

using simgpu::Flags;

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned int flags) {
  return SIMGPU_FORWARD(cuGraphCreate, 10000, graph, flags);
}

cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
  return SIMGPU_FORWARD(cuGraphClone, 10000, clone, graph);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return SIMGPU_FORWARD(cuGraphDestroy, 10000, graph);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return SIMGPU_FORWARD(cuGraphGetNodes, 10000, graph, nodes, count);
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                  const cudaGraphNode_t* after, size_t count) {
  return SIMGPU_FORWARD(cuGraphAddEmptyNode, 10000, node, graph, after, count);
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t* after, size_t count,
                                     cudaMemAllocNodeParams* parameters) {
  return SIMGPU_FORWARD(cuGraphAddMemAllocNode, 11040, node, graph, after, count, parameters);
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                    const cudaGraphNode_t* after, size_t count, void* address) {
  return SIMGPU_FORWARD(cuGraphAddMemFreeNode, 11040, node, graph, after, count, address);
}

// CUDA 13 keeps only the second signature, under the plain name.
#if CUDART_VERSION < 13000
cudaError_t cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                             size_t count, cudaGraphNodeParams* parameters) {
  return SIMGPU_FORWARD(cuGraphAddNode, 12020, node, graph, after, count, parameters);
}
#define SIMGPU_NEWEST_ADD_NODE cudaGraphAddNode_v2
#else
#define SIMGPU_NEWEST_ADD_NODE cudaGraphAddNode
#endif

cudaError_t SIMGPU_NEWEST_ADD_NODE(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* after, const cudaGraphEdgeData* edges,
                                   size_t count, cudaGraphNodeParams* parameters) {
  return SIMGPU_FORWARD(cuGraphAddNode, 12030, node, graph, after, edges, count, parameters);
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  return SIMGPU_FORWARD(cuGraphNodeGetType, 10000, node, type);
}

cudaError_t cudaGraphMemAllocNodeGetParams(cudaGraphNode_t node,
                                           cudaMemAllocNodeParams* parameters) {
  return SIMGPU_FORWARD(cuGraphMemAllocNodeGetParams, 11040, node, parameters);
}

cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void* address) {
  return SIMGPU_FORWARD(cuGraphMemFreeNodeGetParams, 11040, node, address);
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          Flags flags) {
  return SIMGPU_FORWARD(cuGraphInstantiateWithFlags, 11040, executable, graph, flags);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, Flags flags) {
  return cudaGraphInstantiateWithFlags(executable, graph, flags);
}

SIMGPU_PTSZ(cudaGraphInstantiateWithParams,
            (cudaGraphExec_t * executable, cudaGraph_t graph,
             cudaGraphInstantiateParams* parameters),
            SIMGPU_FORWARD_TWIN(cuGraphInstantiateWithParams, 12000, executable, graph, parameters))
SIMGPU_PTSZ(cudaGraphUpload, (cudaGraphExec_t executable, cudaStream_t stream),
            SIMGPU_FORWARD_TWIN(cuGraphUpload, 11010, executable, stream))
SIMGPU_PTSZ(cudaGraphLaunch, (cudaGraphExec_t executable, cudaStream_t stream),
            SIMGPU_FORWARD_TWIN(cuGraphLaunch, 10000, executable, stream))

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return SIMGPU_FORWARD(cuGraphExecDestroy, 10000, executable);
}

cudaError_t cudaDeviceGetGraphMemAttribute(int device, cudaGraphMemAttributeType attribute,
                                           void* value) {
  return SIMGPU_FORWARD(cuDeviceGetGraphMemAttribute, 11040, device, attribute, value);
}

cudaError_t cudaDeviceSetGraphMemAttribute(int device, cudaGraphMemAttributeType attribute,
                                           void* value) {
  return SIMGPU_FORWARD(cuDeviceSetGraphMemAttribute, 11040, device, attribute, value);
}

cudaError_t cudaDeviceGraphMemTrim(int device) {
  return SIMGPU_FORWARD(cuDeviceGraphMemTrim, 11040, device);
}

// Calls that the simulated GPU lacks: child graphs, graph updates, multicast, green contexts and
// external arrays. With -DDRIVER, this is a driver in which they all succeed.
#include <cuda.h>

#include <bit>

#include "../expect.h"

#ifdef DRIVER

namespace {

uintptr_t g_last_handle = 0;
bool g_primary_is_active = true;

template <typename Handle>
CUresult New(Handle* handle) {
  *handle = std::bit_cast<Handle>(g_last_handle += 1 << 28);
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-*)
CUresult cuCtxGetDevice(CUdevice* device) { return static_cast<CUresult>(*device = 0); }
CUresult cuDeviceGetCount(int* count) { return static_cast<CUresult>((*count = 1) - 1); }
CUresult cuMemAlloc(CUdeviceptr* address, size_t) { return New(address); }
CUresult cuGraphCreate(CUgraph* graph, unsigned) { return New(graph); }
CUresult cuGraphLaunch(CUgraphExec, CUstream) { return CUDA_SUCCESS; }
CUresult cuMemUnmap(CUdeviceptr, size_t) { return CUDA_SUCCESS; }
CUresult cuMemRelease(CUmemGenericAllocationHandle) { return CUDA_SUCCESS; }
CUresult cuMipmappedArrayDestroy(CUmipmappedArray) { return CUDA_SUCCESS; }
CUresult cuGraphExecUpdate(CUgraphExec, CUgraph, CUgraphExecUpdateResultInfo*) {
  return CUDA_SUCCESS;
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph, CUdeviceptr) {
  return New(executable);
}
CUresult cuMemMap(CUdeviceptr, size_t, size_t, CUmemGenericAllocationHandle, CUdeviceptr) {
  return CUDA_SUCCESS;
}
CUresult cuMulticastCreate(CUmemGenericAllocationHandle* handle, const CUmulticastObjectProp*) {
  return New(handle);
}

// What is imported is a multicast object, which has no properties.
CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle, void*,
                                        CUmemAllocationHandleType) {
  return New(handle);
}
CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp*,
                                                CUmemGenericAllocationHandle) {
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphAddNode(CUgraphNode*, CUgraph, const CUgraphNode*, const CUgraphEdgeData*, size_t,
                        CUgraphNodeParams* node) {
  return node->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC ? New(&node->alloc.dptr) : CUDA_SUCCESS;
}

CUresult cuExternalMemoryGetMappedMipmappedArray(CUmipmappedArray* array, CUexternalMemory,
                                                 const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC*) {
  return New(array);
}

// A null context stands for the last user of the primary one.
CUresult cuGreenCtxDestroy(CUgreenCtx context) {
  g_primary_is_active = context != nullptr;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice, unsigned*, int* active) {
  *active = g_primary_is_active ? 1 : 0;
  return CUDA_SUCCESS;
}
// NOLINTEND(readability-*)

#else

namespace {

CUgraph GraphWith(CUgraphNodeParams node) {
  CUgraph graph = nullptr;
  CUgraphNode added = nullptr;
  Must(cuGraphCreate(&graph, 0));
  Must(cuGraphAddNode(&added, graph, nullptr, nullptr, 0, &node));
  return graph;
}

CUgraph Allocating(size_t bytes) {
  CUgraphNodeParams node{};
  node.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC;
  node.alloc.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  node.alloc.poolProps.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  node.alloc.bytesize = bytes;
  return GraphWith(node);
}

// As all ranks but the first do for NCCL's NVLink SHARP.
int ImportMulticast() {
  CUdeviceptr block = 0;
  Must(cuMemAlloc(&block, 300));
  CUmemGenericAllocationHandle multicast = 0;
  Must(cuMemImportFromShareableHandle(&multicast, nullptr,
                                      CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
  Must(cuMemMap(0x1000, 4096, 0, multicast, 0));
  Must(cuMemUnmap(0x1000, 4096));
  return cuMemRelease(multicast);
}

}  // namespace

int main(int argc, char** /*argv*/) {
  if (argc > 1) return ImportMulticast();
  CUgraphNodeParams child{};
  child.type = CU_GRAPH_NODE_TYPE_GRAPH;
  child.graph = {Allocating(100), CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE};
  CUgraphExec executable = nullptr;
  Must(cuGraphInstantiateWithFlags(&executable, GraphWith(child), 0));
  Must(cuGraphLaunch(executable, nullptr));
  Must(cuGraphExecUpdate(executable, Allocating(200), nullptr));
  Must(cuGraphLaunch(executable, nullptr));

  CUmemGenericAllocationHandle multicast = 0;
  Must(cuMulticastCreate(&multicast, nullptr));
  Must(cuMemMap(0x1000, 4096, 0, multicast, 0));
  Must(cuMemUnmap(0x1000, 4096));
  Must(cuMemRelease(multicast));

  CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC external{0, {4, 4, 0, CU_AD_FORMAT_FLOAT, 1, 0}, 2, {}};
  CUmipmappedArray array = nullptr;
  Must(cuExternalMemoryGetMappedMipmappedArray(&array, nullptr, &external));
  Must(cuMipmappedArrayDestroy(array));

  CUdeviceptr block = 0;
  Must(cuMemAlloc(&block, 300));
  Must(cuGreenCtxDestroy(reinterpret_cast<CUgreenCtx>(&block)));
  Must(cuMemAlloc(&block, 400));
  Must(cuGreenCtxDestroy(nullptr));
  return 0;
}

#endif

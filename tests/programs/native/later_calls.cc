// later_calls CASE: what CUDA has gained since 12.0 that changes how a graph's or a pool's blocks
// count. The driver's functions come from its resolver, so this builds with any release's headers.
#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstdint>
#include <string_view>

#include "../expect.h"

namespace {

constexpr size_t kMiB = 1 << 20;

template <typename... Arguments>
void Driver(const char* name, int version, Arguments... arguments) {
  void* function = nullptr;
  Must(cuGetProcAddress(name, &function, version, CU_GET_PROC_ADDRESS_DEFAULT, nullptr));
  Must(function == nullptr ? -1 : reinterpret_cast<int (*)(Arguments...)>(function)(arguments...));
}

void Launch(cudaGraph_t graph, cudaStream_t stream) {
  cudaGraphExec_t executable = nullptr;
  Must(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  Must(cudaGraphLaunch(executable, stream));
}

// Location type 6: the second part of device 1.
CUmemLocation LocalityDomain() {
  CUmemLocation location{};
  location.type = static_cast<CUmemLocationType>(6);
  location.id = 0x0101;
  return location;
}

void AddNode(cudaStream_t stream, const CUmemLocation& location) {
  cudaGraph_t graph = nullptr;
  Must(cudaGraphCreate(&graph, 0));
  CUgraphNodeParams parameters{};
  parameters.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC;
  parameters.alloc.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  parameters.alloc.poolProps.location = location;
  parameters.alloc.bytesize = kMiB;
  CUgraphNode node = nullptr;
  Driver("cuGraphAddNode", 13040, &node, graph, nullptr, nullptr, size_t{0}, &parameters);
  Launch(graph, stream);
}

void AllocateInDomain(cudaStream_t stream) {
  CUmemAllocationProp physical{};
  physical.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  physical.location = LocalityDomain();
  CUmemGenericAllocationHandle handle = 0;
  Must(cuMemCreate(&handle, 2 * kMiB, &physical, 0));

  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = LocalityDomain();
  CUmemoryPool pool = nullptr;
  CUdeviceptr block = 0;
  Must(cuMemPoolCreate(&pool, &properties));
  Must(cuMemAllocFromPoolAsync(&block, 4 * kMiB, pool, stream));
}

// Gives the next node an edge with data, as a programmatic dependent launch does.
void AnnotateLastEdge(cudaStream_t stream) {
  int status = 0;
  const CUgraphNode* nodes = nullptr;
  const CUgraphEdgeData* edges = nullptr;
  size_t count = 0;
  Driver("cuStreamGetCaptureInfo", 12030, stream, &status, nullptr, nullptr, &nodes, &edges,
         &count);
  CUgraphEdgeData edge{};
  edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
  Driver("cuStreamUpdateCaptureDependencies", 12030, stream, nodes, &edge, count,
         CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

cudaGraph_t FinishCapture(cudaStream_t stream, std::string_view what) {
  void* block = nullptr;
  Must(cudaMallocAsync(&block, kMiB, stream));
  if (what.starts_with("edges")) AnnotateLastEdge(stream);
  if (what == "edges-driver") {
    Must(cuMemFreeAsync(reinterpret_cast<uintptr_t>(block), stream));
  } else {
    Must(cudaFreeAsync(block, stream));
  }
  cudaGraph_t graph = nullptr;
  Must(cudaStreamEndCapture(stream, &graph));
  return graph;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string_view what = argv[1];
  cudaStream_t stream = nullptr;
  Must(cudaStreamCreate(&stream));
  if (what == "node") {
    AddNode(stream, {CU_MEM_LOCATION_TYPE_DEVICE, 0});
  } else if (what == "domain") {
    AllocateInDomain(stream);
    AddNode(stream, LocalityDomain());
  } else {
    Must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    cudaGraph_t graph = FinishCapture(stream, what);
    if (what == "recapture") {
      Driver("cuStreamBeginRecaptureToGraph", 13030, stream, CU_STREAM_CAPTURE_MODE_GLOBAL, graph,
             nullptr, nullptr);
      FinishCapture(stream, what);
    }
    Launch(graph, stream);
  }
  Must(cudaGetLastError());
  return 0;
}

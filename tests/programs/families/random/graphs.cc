// Graphs with memory nodes, which ROCm 5.2 does not have.
#include "random/actions.h"

#if !defined(HIP) || SIMGPU_ROCM >= 6

namespace {

#ifdef HIP
using AllocationNode = HipAllocationNode;
using NodeParameters = HipNodeParameters;
using InstantiateParameters = HipInstantiateParameters;
#else
using AllocationNode = cudaMemAllocNodeParams;
using NodeParameters = cudaGraphNodeParams;
using InstantiateParameters = cudaGraphInstantiateParams;
#endif

enum NodeType { kAllocationNode = 10, kFreeNode };
constexpr uint64_t kAutoFreeOnLaunch = 1;

// Adds nodes in a row.
class Chain {
 public:
  explicit Chain(Handle graph) : graph_(graph) {}

  int Allocate(void** address) {
    NodeParameters any{};
    any.type = Convert<decltype(any.type)>(kAllocationNode);
    any.alloc.poolProps.allocType = API(MemAllocationTypePinned);
    any.alloc.poolProps.location = {API(MemLocationTypeDevice), AnyDevice()};
    any.alloc.bytesize = AnySize();
    auto* own = reinterpret_cast<AllocationNode*>(&any.alloc);
    const int status = OneIn(2) ? AddAny(&any)
                                : Added(EITHER(GraphAddMemAllocNode, cuGraphAddMemAllocNode, 11040,
                                               &node_, graph_, &last_, count_, own));
    *address = any.alloc.dptr;
    return status;
  }

  int Free(void* address) {
    NodeParameters any{};
    any.type = Convert<decltype(any.type)>(kFreeNode);
    any.free.dptr = address;
    if (OneIn(2)) return AddAny(&any);
    return Added(
        OneOf({RUNTIME(GraphAddMemFreeNode, &node_, graph_, &last_, count_, address),
               DRIVER(cuGraphAddMemFreeNode, , 11040, &node_, graph_, &last_, count_, address),
               ROCM_6(hipDrvGraphAddMemFreeNode, &node_, graph_, &last_, count_, address)}));
  }

 private:
  int AddAny(NodeParameters* any) {
    return Added(
        OneOf({CUDA_12(cudaGraphAddNode, &node_, graph_, &last_, count_, any),
               CUDA_12(cudaGraphAddNode_v2, &node_, graph_, &last_, nullptr, count_, any),
               CUDA_13(cudaGraphAddNode, &node_, graph_, &last_, nullptr, count_, any),
               OLD_DRIVER(cuGraphAddNode, , 12020, &node_, graph_, &last_, count_, any),
               DRIVER(cuGraphAddNode, _v2, 12030, &node_, graph_, &last_, nullptr, count_, any),
               ROCM_6(hipGraphAddNode, &node_, graph_, &last_, count_, any)}));
  }

  int Added(int status) {
    if (status != 0) return status;
    last_ = node_;
    count_ = 1;
    return 0;
  }

  Handle graph_;
  Handle node_ = nullptr;
  Handle last_ = nullptr;
  size_t count_ = 0;
};

// Allocates a few blocks and frees some, so that later ones may get the same addresses.
void FillGraph(Graph& graph, const std::function<int(void**)>& allocate,
               const std::function<int(void*)>& free) {
  for (size_t count = Below(5) + 1; count > 0; --count) {
    void* address = nullptr;
    if (allocate(&address) == 0 && address != nullptr) graph.addresses.push_back(address);
    if (graph.addresses.empty() || OneIn(2)) continue;
    address = TakeAny(graph.addresses);
    if (free(address) != 0) graph.addresses.push_back(address);
    if (OneIn(10)) free(OneIn(2) ? address : &graph);
  }
}

Handle NewGraph() {
  Handle graph = nullptr;
  Handle clone = nullptr;
  EITHER(GraphCreate, cuGraphCreate, 10000, &graph, 0);
  if (!OneIn(4) || EITHER(GraphClone, cuGraphClone, 10000, &clone, graph) != 0) return graph;
  EITHER(GraphDestroy, cuGraphDestroy, 10000, graph);
  return clone;
}

// Draws a second stream into the capture, or gives back the first.
Handle Fork(Holdings& holdings, Handle stream) {
  if (holdings.streams.empty() || !OneIn(4)) return stream;
  Handle other = AnyOf(holdings.streams);
  Handle event = nullptr;
  RUNTIME(EventCreate, &event)();
  RUNTIME_TWIN(EventRecord, event, stream)();
  const int status = RUNTIME_TWIN(StreamWaitEvent, other, event, 0)();
  RUNTIME(EventDestroy, event)();
  return status == 0 ? other : stream;
}

// Null if the capture could not begin, or was invalidated.
Handle Capture(Holdings& holdings, const std::function<void(Handle stream)>& work) {
  Handle stream = AnyStream(holdings);
  // HIP's allocations have no twins that would take the null stream for the thread's.
  if (stream == nullptr && (kIsHip || !t_per_thread)) stream = API(StreamPerThread);
  const size_t mode = Below(3);
  if (OneOf({RUNTIME_TWIN(StreamBeginCapture, stream, mode),
             DRIVER_PTSZ(cuStreamBeginCapture, _v2, 10010, stream, mode)}) != 0) {
    return nullptr;
  }
  work(Fork(holdings, stream));
  // Only a relaxed capture survives this.
  if (OneIn(6)) AllocateLinear(holdings);
  Handle graph = nullptr;
  OneOf({RUNTIME_TWIN(StreamEndCapture, stream, &graph),
         DRIVER_PTSZ(cuStreamEndCapture, , 10000, stream, &graph)});
  return graph;
}

Handle Instantiate(Handle graph) {
  Handle made = nullptr;
  InstantiateParameters parameters{};
  const uint64_t flags = parameters.flags = OneIn(2) ? kAutoFreeOnLaunch : 0;
  OneOf({CUDA_ONLY(cudaGraphInstantiate, &made, graph, flags),
         HIP_ONLY(hipGraphInstantiate, &made, graph, nullptr, nullptr, 0),
         RUNTIME(GraphInstantiateWithFlags, &made, graph, flags),
         RUNTIME_PTSZ(GraphInstantiateWithParams, &made, graph, &parameters),
         OLD_DRIVER(cuGraphInstantiate, , 10000, &made, graph, nullptr, nullptr, 0),
         OLD_DRIVER(cuGraphInstantiate, _v2, 11000, &made, graph, nullptr, nullptr, 0),
         DRIVER(cuGraphInstantiateWithFlags, , 11040, &made, graph, flags),
         DRIVER_PTSZ(cuGraphInstantiateWithParams, , 12000, &made, graph, &parameters)});
  return made;
}

void Launch(Holdings& holdings, Handle executable) {
  Handle stream = AnyStream(holdings);
  if (OneIn(8)) {
    OneOf({RUNTIME_PTSZ(GraphUpload, executable, stream),
           DRIVER_PTSZ(cuGraphUpload, , 11010, executable, stream)});
  }
  OneOf({RUNTIME_TWIN(GraphLaunch, executable, On(stream)),
         DRIVER_PTSZ(cuGraphLaunch, , 10000, executable, On(stream))});
}

void Destroy(Handle& graph) {
  if (graph != nullptr) EITHER(GraphDestroy, cuGraphDestroy, 10000, graph);
  graph = nullptr;
}

void DestroyExecutable(Handle executable) {
  if (executable != nullptr) EITHER(GraphExecDestroy, cuGraphExecDestroy, 10000, executable);
}

// A second launch finds nothing to free, and fails.
void FreeInAnotherGraph(Holdings& holdings, void* address) {
  Handle graph = nullptr;
  if (OneIn(2)) {
    graph = Capture(holdings, [&](Handle stream) { FreeOn(stream, address); });
  } else {
    Chain(graph = NewGraph()).Free(address);
  }
  Handle executable = Instantiate(graph);
  Launch(holdings, executable);
  if (OneIn(3)) Launch(holdings, executable);
  Destroy(graph);
  DestroyExecutable(executable);
}

}  // namespace

void BuildGraph(Holdings& holdings) {
  Graph graph{};
  if (OneIn(2)) {
    Chain chain(graph.graph = NewGraph());
    FillGraph(
        graph, [&](void** address) { return chain.Allocate(address); },
        [&](void* address) { return chain.Free(address); });
  } else {
    Handle pool = nullptr;
    if (OneIn(3)) RUNTIME(DeviceGetDefaultMemPool, &pool, AnyDevice())();
    graph.graph = Capture(holdings, [&](Handle stream) {
      FillGraph(
          graph, [&](void** address) { return AllocateOn(stream, pool, address); },
          [&](void* address) { return FreeOn(stream, address); });
    });
  }
  graph.executable = Instantiate(graph.graph);
  if (graph.executable == nullptr) return Destroy(graph.graph);
  if (OneIn(3)) Destroy(graph.graph);
  holdings.graphs.push_back(graph);
}

// It fails while the last launch's blocks are there, unless it is to free them.
void LaunchGraph(Holdings& holdings) {
  if (holdings.graphs.empty()) return;
  Graph& graph = AnyOf(holdings.graphs);
  if (graph.graph != nullptr && OneIn(8)) {
    // A graph with memory nodes can have only one executable at a time.
    DestroyExecutable(Instantiate(graph.graph));
    DestroyExecutable(graph.executable);
    graph.executable = Instantiate(graph.graph);
  }
  Launch(holdings, graph.executable);
}

// The block may not be there.
void FreeGraphMemory(Holdings& holdings) {
  if (holdings.graphs.empty()) return;
  auto& addresses = AnyOf(holdings.graphs).addresses;
  if (addresses.empty()) return;
  void* address = AnyOf(addresses);
  if (OneIn(3)) return FreeInAnotherGraph(holdings, address);
  FreeAs(holdings, address, Kind::kOfGraph);
  if (OneIn(4)) EITHER(DeviceGraphMemTrim, cuDeviceGraphMemTrim, 11040, AnyDevice());
}

// Its blocks outlive it.
void DestroyGraph(Holdings& holdings) {
  if (holdings.graphs.size() <= Below(4)) return;
  Graph graph = TakeAny(holdings.graphs);
  for (void* address : graph.addresses) {
    if (IsAllocated(address)) holdings.blocks.push_back({address, Kind::kOfGraph});
  }
  DestroyExecutable(graph.executable);
  Destroy(graph.graph);
}

#endif

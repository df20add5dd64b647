// A graph's block counts at each launch, for the line that made its node. And the profiler's own
// questions to the driver must leave a capture, and the last error, as they were.
#include "keeps.h"
#include "vendor.h"

#ifdef HIP
using AllocationNode = HipAllocationNode;
#else
using AllocationNode = cudaMemAllocNodeParams;
#endif

namespace {

constexpr int kLaunches = 3;
constexpr unsigned kAutoFreeOnLaunch = 1;

// For a node of a graph that will be launched kLaunches times, and then leave its last block.
size_t OnEachLaunch(size_t bytes, bool last_stays, const char* file = __builtin_FILE(),
                    int line = __builtin_LINE()) {
  for (int launch = 1; launch < kLaunches; ++launch) Expect(DEVICE(0), bytes, file, line);
  return (last_stays ? Keeps : Expect)(DEVICE(0), bytes, file, line);
}

// In the strictest mode, with an error pending all the while.
API(Graph_t) Capture(API(Stream_t) stream, void** result) {
  void* scratch = nullptr;
  API(Graph_t) graph = nullptr;
  std::printf("too large: %d\n", API(Malloc)(&scratch, kMoreThanAnyGpuHas));
  Must(API(StreamBeginCapture)(stream, API(StreamCaptureModeGlobal)));
  Must(API(MallocAsync)(&scratch, OnEachLaunch(8 * kMiB, false), stream));
  Must(API(MemsetAsync)(scratch, 0, 100, stream));
  Must(API(FreeAsync)(scratch, stream));
  Must(API(MallocAsync)(result, OnEachLaunch(kMiB, false), stream));
  Must(API(StreamEndCapture)(stream, &graph));
  std::printf("last error: %d\n", API(GetLastError)());
  return graph;
}

}  // namespace

int main() {
  API(Stream_t) stream = nullptr;
  Must(API(StreamCreate)(&stream));
  void* result = nullptr;
  API(Graph_t) graph = Capture(stream, &result);
  API(GraphExec_t) executable = nullptr;
  Must(API(GraphInstantiateWithFlags)(&executable, graph, 0));
  Must(API(GraphDestroy)(graph));
  for (int launch = 0; launch < kLaunches; ++launch) {
    Must(API(GraphLaunch)(executable, stream));
    if (launch == 1) std::printf("while unfreed: %d\n", API(GraphLaunch)(executable, stream));
    Must(API(FreeAsync)(result, stream));
  }
  Must(API(StreamSynchronize)(stream));
  Must(API(GraphExecDestroy)(executable));

  Must(API(GraphCreate)(&graph, 0));
  AllocationNode made{};
  made.poolProps.allocType = API(MemAllocationTypePinned);
  made.poolProps.location = {API(MemLocationTypeDevice), 0};
  made.bytesize = 3 * kMiB;
  API(GraphNode_t) node = nullptr;
  Must(API(GraphAddMemAllocNode)(&node, graph, nullptr, 0, &made)), OnEachLaunch(3 * kMiB, true);
  Must(API(GraphInstantiateWithFlags)(&executable, graph, kAutoFreeOnLaunch));
  for (int launch = 0; launch < kLaunches; ++launch) Must(API(GraphLaunch)(executable, stream));
  Must(API(StreamSynchronize)(stream));
  return 0;
}

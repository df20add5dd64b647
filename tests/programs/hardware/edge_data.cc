// Frees a block in a capture whose dependencies have edge data. CUDA 13 then refuses a query that
// does not ask for that data, and the refusal becomes the program's last error.
#include <cuda_runtime_api.h>

#include "keeps.h"

namespace {

constexpr int kCannotTell = 77;
constexpr const char* kKernel =
    ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry nothing() { ret; }\n";

// Null where kernels cannot be loaded, as on the simulated GPU.
cudaKernel_t LoadKernel() {
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  if (cudaLibraryLoadData(&library, kKernel, nullptr, nullptr, 0, nullptr, nullptr, 0) == 0)
    cudaLibraryGetKernel(&kernel, library, "nothing");
  cudaGetLastError();
  return kernel;
}

// Makes the stream's next node wait only until its last has been launched.
cudaError_t DependOnLaunch(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* nodes = nullptr;
  const cudaGraphEdgeData* edges = nullptr;
  size_t count = 0;
  Must(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes, &edges, &count));
  Must(count == 1 ? 0 : 1);
  cudaGraphNode_t last = nodes[0];
  cudaGraphEdgeData edge{};
  edge.from_port = cudaGraphKernelNodePortLaunchCompletion;
  // The driver's function, since the simulated runtime has none.
  void* update = nullptr;
  Must(cudaGetDriverEntryPointByVersion("cuStreamUpdateCaptureDependencies", &update, 12030, 0));
  return reinterpret_cast<decltype(&cudaStreamUpdateCaptureDependencies)>(update)(
      stream, &last, &edge, 1, cudaStreamSetCaptureDependencies);
}

}  // namespace

int main() {
  cudaStream_t stream = nullptr;
  Must(cudaStreamCreate(&stream));
  cudaKernel_t kernel = LoadKernel();
  void* block = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  Must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  Must(cudaMallocAsync(&block, Expect("cuda:0", kMiB), stream));
  if (kernel != nullptr) Must(cudaLaunchKernel(kernel, {}, {}, nullptr, 0, stream));
  cudaError_t status = DependOnLaunch(stream);
  if (status == cudaSuccess) status = cudaFreeAsync(block, stream);
  std::printf("last error: %d\n", cudaGetLastError());
  if (status == cudaSuccess) status = cudaStreamEndCapture(stream, &graph);
  if (status == cudaSuccess) status = cudaGraphInstantiateWithFlags(&executable, graph, 0);
  if (status != cudaSuccess) {
    std::printf("the driver takes no edge data before a free: status %d\n", status);
    return kCannotTell;
  }
  Must(cudaGraphLaunch(executable, stream));
  Must(cudaStreamSynchronize(stream));
  return 0;
}

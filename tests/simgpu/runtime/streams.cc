// libcudart: streams, events and capture.
#include "runtime/runtime.h"

using CaptureId = unsigned long long;  // NOLINT(google-runtime-int)

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned int flags, int priority) {
  return SIMGPU_FORWARD(cuStreamCreateWithPriority, 5050, stream, flags, priority);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned int flags) {
  return SIMGPU_FORWARD(cuStreamCreate, 2000, stream, flags);
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, 0); }

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return SIMGPU_FORWARD(cuStreamDestroy, 4000, stream);
}

SIMGPU_PTSZ(cudaStreamGetPriority, (cudaStream_t stream, int* priority),
            SIMGPU_FORWARD_TWIN(cuStreamGetPriority, 5050, stream, priority))
SIMGPU_PTSZ(cudaStreamQuery, (cudaStream_t stream),
            SIMGPU_FORWARD_TWIN(cuStreamQuery, 2000, stream))
SIMGPU_PTSZ(cudaStreamSynchronize, (cudaStream_t stream),
            SIMGPU_FORWARD_TWIN(cuStreamSynchronize, 2000, stream))

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned int flags) {
  return SIMGPU_FORWARD(cuEventCreate, 2000, event, flags);
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return SIMGPU_FORWARD(cuEventDestroy, 4000, event);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return SIMGPU_FORWARD(cuEventSynchronize, 2000, event);
}

SIMGPU_PTSZ(cudaEventRecord, (cudaEvent_t event, cudaStream_t stream),
            SIMGPU_FORWARD_TWIN(cuEventRecord, 2000, event, stream))
SIMGPU_PTSZ(cudaEventRecordWithFlags, (cudaEvent_t event, cudaStream_t stream, unsigned int),
            SIMGPU_FORWARD_TWIN(cuEventRecord, 2000, event, stream))
SIMGPU_PTSZ(cudaStreamWaitEvent, (cudaStream_t stream, cudaEvent_t event, unsigned int flags),
            SIMGPU_FORWARD_TWIN(cuStreamWaitEvent, 3020, stream, event, flags))

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return simgpu::Report(SIMGPU_DRIVER(cuThreadExchangeStreamCaptureMode, 10010, mode));
}

SIMGPU_PTSZ(cudaStreamBeginCapture, (cudaStream_t stream, cudaStreamCaptureMode mode),
            SIMGPU_FORWARD_TWIN(cuStreamBeginCapture, 10010, stream, mode))
SIMGPU_PTSZ(cudaStreamBeginCaptureToGraph,
            (cudaStream_t stream, cudaGraph_t graph, const cudaGraphNode_t* after,
             const cudaGraphEdgeData* edges, size_t count, cudaStreamCaptureMode mode),
            SIMGPU_FORWARD_TWIN(cuStreamBeginCaptureToGraph, 12030, stream, graph, after, edges,
                                count, mode))
SIMGPU_PTSZ(cudaStreamEndCapture, (cudaStream_t stream, cudaGraph_t* graph),
            SIMGPU_FORWARD_TWIN(cuStreamEndCapture, 10000, stream, graph))
SIMGPU_PTSZ(cudaStreamIsCapturing, (cudaStream_t stream, cudaStreamCaptureStatus* status),
            SIMGPU_FORWARD_TWIN(cuStreamIsCapturing, 10000, stream, status))

// CUDA 13 keeps only the third signature, under the plain name.
#if CUDART_VERSION < 13000
#undef cudaStreamGetCaptureInfo
SIMGPU_PTSZ(cudaStreamGetCaptureInfo,
            (cudaStream_t stream, cudaStreamCaptureStatus* status, CaptureId* id),
            SIMGPU_FORWARD_TWIN(cuStreamGetCaptureInfo, 10010, stream, status, id))
SIMGPU_PTSZ(cudaStreamGetCaptureInfo_v2,
            (cudaStream_t stream, cudaStreamCaptureStatus* status, CaptureId* id,
             cudaGraph_t* graph, const cudaGraphNode_t** nodes, size_t* count),
            SIMGPU_FORWARD_TWIN(cuStreamGetCaptureInfo, 11030, stream, status, id, graph, nodes,
                                count))
#define SIMGPU_NEWEST_CAPTURE_INFO(...) SIMGPU_PTSZ(cudaStreamGetCaptureInfo_v3, __VA_ARGS__)
#else
#define SIMGPU_NEWEST_CAPTURE_INFO(...) SIMGPU_PTSZ(cudaStreamGetCaptureInfo, __VA_ARGS__)
#endif

SIMGPU_NEWEST_CAPTURE_INFO((cudaStream_t stream, cudaStreamCaptureStatus* status, CaptureId* id,
                            cudaGraph_t* graph, const cudaGraphNode_t** nodes,
                            const cudaGraphEdgeData** edges, size_t* count),
                           SIMGPU_FORWARD_TWIN(cuStreamGetCaptureInfo, 12030, stream, status, id,
                                               graph, nodes, edges, count))

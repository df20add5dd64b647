// libcuda: streams, events and capture.
#include "core/capture.h"
#include "core/pools.h"
#include "driver/driver.h"

namespace {

void* ContextOf(const Stream& stream) { return const_cast<Context*>(stream.context); }
int PriorityOf(const Stream& stream) { return stream.priority; }

}  // namespace

CUresult cuStreamCreate(CUstream* stream, unsigned int flags) {
  return Result(CreateStream(Out(stream), flags, 0));
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned int flags, int priority) {
  return Result(CreateStream(Out(stream), flags, priority));
}

CUresult cuStreamDestroy(CUstream stream) { return Result(DestroyStream(stream)); }
CUresult cuStreamDestroy_v2(CUstream stream) { return Result(DestroyStream(stream)); }

SIMGPU_PTSZ(cuStreamGetCtx, (CUstream stream, CUcontext* context),
            ReadStream({stream, kPerThread}, Out(context), ContextOf))
SIMGPU_PTSZ(cuStreamGetCtx_v2, (CUstream stream, CUcontext* context, CUgreenCtx* green),
            (Give(green, nullptr), ReadStream({stream, kPerThread}, Out(context), ContextOf)))
SIMGPU_PTSZ(cuStreamGetDevice, (CUstream stream, CUdevice* device),
            ReadStream({stream, kPerThread}, device, DeviceOf))
SIMGPU_PTSZ(cuStreamGetPriority, (CUstream stream, int* priority),
            ReadStream({stream, kPerThread}, priority, PriorityOf))
SIMGPU_PTSZ(cuStreamQuery, (CUstream stream), UseStreamOutsideCapture({stream, kPerThread}))
SIMGPU_PTSZ(cuStreamSynchronize, (CUstream stream), SynchronizeStream({stream, kPerThread}))

CUresult cuEventCreate(CUevent* event, unsigned int /*flags*/) {
  return Result(CreateEvent(Out(event)));
}

CUresult cuEventDestroy(CUevent event) { return Result(DestroyEvent(event)); }
CUresult cuEventDestroy_v2(CUevent event) { return Result(DestroyEvent(event)); }

CUresult cuEventSynchronize(CUevent /*event*/) {
  TrimPoolsToThresholds();
  return CUDA_SUCCESS;
}

SIMGPU_PTSZ(cuEventRecord, (CUevent event, CUstream stream),
            RecordEvent(event, {stream, kPerThread}))
SIMGPU_PTSZ(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned int),
            WaitForEvent({stream, kPerThread}, event))

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return Result(ExchangeCaptureMode(reinterpret_cast<int*>(mode)));
}

SIMGPU_PTSZ(cuStreamBeginCapture, (CUstream stream),
            BeginCapture({stream, kPerThread}, CU_STREAM_CAPTURE_MODE_GLOBAL))
SIMGPU_PTSZ(cuStreamBeginCapture_v2, (CUstream stream, CUstreamCaptureMode mode),
            BeginCapture({stream, kPerThread}, mode))
SIMGPU_PTSZ(cuStreamBeginCaptureToGraph,
            (CUstream stream, CUgraph graph, const CUgraphNode* after, const CUgraphEdgeData*,
             size_t count, CUstreamCaptureMode mode),
            graph != nullptr ? BeginCapture({stream, kPerThread}, mode, graph, After(after, count))
                             : kInvalidValue)
SIMGPU_PTSZ(cuStreamBeginRecaptureToGraph,
            (CUstream stream, CUstreamCaptureMode mode, CUgraph graph, void*, void*),
            BeginRecapture({stream, kPerThread}, mode, graph))
SIMGPU_PTSZ(cuStreamEndCapture, (CUstream stream, CUgraph* graph),
            EndCapture({stream, kPerThread}, Out(graph)))

SIMGPU_PTSZ(cuStreamIsCapturing, (CUstream stream, CUstreamCaptureStatus* status),
            GiveCaptureInfo({stream, kPerThread}, status))
SIMGPU_PTSZ(cuStreamGetCaptureInfo,
            (CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id),
            GiveCaptureInfo({stream, kPerThread}, status, id))
SIMGPU_PTSZ(cuStreamGetCaptureInfo_v2,
            (CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
             const CUgraphNode** nodes, size_t* count),
            GiveCaptureInfo({stream, kPerThread}, status, id, graph, nodes, count))
SIMGPU_PTSZ(cuStreamGetCaptureInfo_v3,
            (CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
             const CUgraphNode** nodes, const CUgraphEdgeData** edges, size_t* count),
            GiveCaptureInfo({stream, kPerThread}, status, id, graph, nodes, count, edges))
SIMGPU_PTSZ(cuStreamUpdateCaptureDependencies_v2,
            (CUstream stream, CUgraphNode* after, const CUgraphEdgeData* edges, size_t count,
             unsigned int flags),
            flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES
                ? SetCaptureDependencies({stream, kPerThread}, After(after, count), edges)
                : kNotSupported)

// libamdhip64: streams, events and capture.
#include "core/capture.h"
#include "core/pools.h"
#include "hip/hip.h"

using CaptureId = unsigned long long;  // NOLINT(google-runtime-int)

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned int flags) {
  return SIMGPU_RUN(CreateStream(Out(stream), flags, 0));
}

hipError_t hipStreamCreate(hipStream_t* stream) { return hipStreamCreateWithFlags(stream, 0); }
hipError_t hipStreamDestroy(hipStream_t stream) { return SIMGPU_RUN(DestroyStream(stream)); }

// It leaves the last error alone.
int hipGetStreamDeviceId(hipStream_t stream) {
  if (Number(stream) <= Number(hipStreamPerThread)) return CurrentDevice();
  int device = -1;
  ReadStream({stream, false}, &device, DeviceOf);
  return device;
}

#if SIMGPU_ROCM >= 6
hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t* device) {
  return SIMGPU_RUN(ReadStream({stream, false}, device, DeviceOf));
}
#endif

SIMGPU_SPT(hipStreamSynchronize, (hipStream_t stream), SynchronizeStream({stream, kPerThread}))

hipError_t hipEventCreate(hipEvent_t* event) { return SIMGPU_RUN(CreateEvent(Out(event))); }
hipError_t hipEventDestroy(hipEvent_t event) { return SIMGPU_RUN(DestroyEvent(event)); }

SIMGPU_SPT(hipEventRecord, (hipEvent_t event, hipStream_t stream),
           RecordEvent(event, {stream, kPerThread}))
SIMGPU_SPT(hipStreamWaitEvent, (hipStream_t stream, hipEvent_t event, unsigned int),
           WaitForEvent({stream, kPerThread}, event))

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  return SIMGPU_RUN(ExchangeCaptureMode(reinterpret_cast<int*>(mode)));
}

SIMGPU_SPT(hipStreamBeginCapture, (hipStream_t stream, hipStreamCaptureMode mode),
           BeginCapture({stream, kPerThread}, mode))
SIMGPU_SPT(hipStreamEndCapture, (hipStream_t stream, hipGraph_t* graph),
           EndCapture({stream, kPerThread}, Out(graph)))
SIMGPU_SPT(hipStreamIsCapturing, (hipStream_t stream, hipStreamCaptureStatus* status),
           GiveCaptureInfo({stream, kPerThread}, status))
SIMGPU_SPT(hipStreamGetCaptureInfo,
           (hipStream_t stream, hipStreamCaptureStatus* status, CaptureId* id),
           GiveCaptureInfo({stream, kPerThread}, status, id))
SIMGPU_SPT(hipStreamGetCaptureInfo_v2,
           (hipStream_t stream, hipStreamCaptureStatus* status, CaptureId* id, hipGraph_t* graph,
            const hipGraphNode_t** nodes, size_t* count),
           GiveCaptureInfo({stream, kPerThread}, status, id, graph, nodes, count))

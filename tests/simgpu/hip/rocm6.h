// What ROCm 6 adds to the 5.2 headers that the build has, or lays out otherwise. With
// SIMGPU_ROCM=5 this gives only what 5.2 has.
#pragma once

#include <hip/hip_runtime_api.h>

#include <array>

#if SIMGPU_ROCM == 5

using HipAllocationProperties = hipMemAllocationProp;
inline constexpr unsigned kHipLazyPeerAccess = hipIpcMemLazyEnablePeerAccess;

#else

// The later hipMemAllocationProp.
struct HipAllocationProperties {
  hipMemAllocationType type;
  hipMemAllocationHandleType requestedHandleType;
  hipMemLocation location;
  void* win32HandleMetaData;
  uint32_t allocFlags;
};

inline constexpr unsigned kHipLazyPeerAccess = 1;

struct HipAllocationNode {
  hipMemPoolProps poolProps;
  const hipMemAccessDesc* accessDescs;
  size_t accessDescCount;
  size_t bytesize;
  void* dptr;
};

struct HipFreeNode {
  void* dptr;
};

struct HipNodeParameters {
  int type;
  std::array<int, 3> reserved0;
  union {
    std::array<int64_t, 29> reserved1;
    HipAllocationNode alloc;
    HipFreeNode free;
  };
  int64_t reserved2;
};

struct HipInstantiateParameters {
  hipGraphNode_t errNode_out;
  uint64_t flags;
  int result_out;
  hipStream_t uploadStream;
};

extern "C" {
hipError_t hipGetProcAddress(const char* name, void** function, int version, uint64_t flags,
                             int* status);
hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t* device);
hipError_t hipGraphAddMemAllocNode(hipGraphNode_t* node, hipGraph_t graph,
                                   const hipGraphNode_t* after, size_t count,
                                   HipAllocationNode* parameters);
hipError_t hipGraphAddMemFreeNode(hipGraphNode_t* node, hipGraph_t graph,
                                  const hipGraphNode_t* after, size_t count, void* address);
hipError_t hipDrvGraphAddMemFreeNode(hipGraphNode_t* node, hipGraph_t graph,
                                     const hipGraphNode_t* after, size_t count, void* address);
hipError_t hipGraphAddNode(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after,
                           size_t count, HipNodeParameters* parameters);
hipError_t hipGraphMemAllocNodeGetParams(hipGraphNode_t node, HipAllocationNode* parameters);
hipError_t hipGraphInstantiateWithParams(hipGraphExec_t* executable, hipGraph_t graph,
                                         HipInstantiateParameters* parameters);
hipError_t hipGraphUpload(hipGraphExec_t executable, hipStream_t stream);
hipError_t hipGraphLaunch_spt(hipGraphExec_t executable, hipStream_t stream);
hipError_t hipStreamBeginCapture_spt(hipStream_t stream, hipStreamCaptureMode mode);
hipError_t hipStreamEndCapture_spt(hipStream_t stream, hipGraph_t* graph);
hipError_t hipStreamSynchronize_spt(hipStream_t stream);
hipError_t hipStreamWaitEvent_spt(hipStream_t stream, hipEvent_t event, unsigned int flags);
hipError_t hipEventRecord_spt(hipEvent_t event, hipStream_t stream);
hipError_t hipDeviceGetGraphMemAttribute(int device, int attribute, void* value);
hipError_t hipDeviceSetGraphMemAttribute(int device, int attribute, void* value);
hipError_t hipDeviceGraphMemTrim(int device);
}

#endif

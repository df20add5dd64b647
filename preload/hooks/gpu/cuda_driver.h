// The hooked functions of the CUDA driver: X(export, hook, the hook's arity, first CUDA version
// with this signature). The rows of one function go from oldest to newest, with a per-thread form
// after its plain one. The first forms of six functions, with 32-bit sizes, are not hooked: CUDA
// 3.2 replaced them.
#pragma once

#define VRAMTRACE_CUDA_DRIVER(X)                                         \
  X(cuGetProcAddress, GetProcAddress, 5, 11030)                          \
  X(cuGetProcAddress_v2, GetProcAddress, 5, 12000)                       \
  X(cuMemAlloc_v2, AllocateDevice, 2, 3020)                              \
  X(cuMemAllocPitch_v2, AllocatePitched, 5, 3020)                        \
  X(cuMemAllocManaged, AllocateManaged, 3, 6000)                         \
  X(cuMemFree_v2, Free, 1, 3020)                                         \
  X(cuMemAllocHost_v2, AllocatePinned, 3, 3020)                          \
  X(cuMemHostAlloc, AllocatePinned, 3, 2020)                             \
  X(cuMemFreeHost, Free, 1, 2000)                                        \
  X(cuMemHostRegister, Register, 3, 4000)                                \
  X(cuMemHostRegister_v2, Register, 3, 6050)                             \
  X(cuMemHostUnregister, Free, 1, 4000)                                  \
  X(cuArrayCreate_v2, CreateArray, 2, 3020)                              \
  X(cuArray3DCreate_v2, CreateArray3d, 2, 3020)                          \
  X(cuMipmappedArrayCreate, CreateMipmaps, 3, 5000)                      \
  X(cuArrayDestroy, FreeArray, 1, 2000)                                  \
  X(cuMipmappedArrayDestroy, FreeArray, 1, 5000)                         \
  X(cuMemAllocAsync, AllocateAsync, 3, 11020)                            \
  X(cuMemAllocAsync_ptsz, AllocateAsync, 3, 11020)                       \
  X(cuMemAllocFromPoolAsync, AllocateFromPool, 4, 11020)                 \
  X(cuMemAllocFromPoolAsync_ptsz, AllocateFromPool, 4, 11020)            \
  X(cuMemFreeAsync, FreeAsync, 2, 11020)                                 \
  X(cuMemFreeAsync_ptsz, FreeAsync, 2, 11020)                            \
  X(cuMemPoolCreate, CreatePool, 2, 11020)                               \
  X(cuDeviceGetDefaultMemPool, GetDevicePool, 2, 11020)                  \
  X(cuDeviceGetMemPool, GetDevicePool, 2, 11020)                         \
  X(cuMemGetDefaultMemPool, GetLocationPool, 3, 13000)                   \
  X(cuMemGetMemPool, GetLocationPool, 3, 13000)                          \
  X(cuMemCreate, CreatePhysical, 4, 10020)                               \
  X(cuMemImportFromShareableHandle, ImportPhysical, 3, 10020)            \
  X(cuMulticastCreate, CreateMulticast, 2, 12010)                        \
  X(cuMemRetainAllocationHandle, RetainPhysical, 2, 11000)               \
  X(cuMemRelease, ReleasePhysical, 1, 10020)                             \
  X(cuMemMap, Map, 5, 10020)                                             \
  X(cuMemUnmap, Unmap, 2, 10020)                                         \
  X(cuIpcOpenMemHandle, OpenIpc, 3, 4010)                                \
  X(cuIpcOpenMemHandle_v2, OpenIpc, 3, 11000)                            \
  X(cuIpcCloseMemHandle, Free, 1, 4010)                                  \
  X(cuMemPoolImportPointer, ImportPoolPointer, 3, 11020)                 \
  X(cuExternalMemoryGetMappedBuffer, MapExternalBuffer, 3, 10000)        \
  X(cuExternalMemoryGetMappedMipmappedArray, MapExternalArray, 3, 10000) \
  X(cuGraphCreate, CreateGraph, 2, 10000)                                \
  X(cuStreamBeginCapture, BeginCapture, 2, 10000)                        \
  X(cuStreamBeginCapture_ptsz, BeginCapture, 2, 10000)                   \
  X(cuStreamBeginCapture_v2, BeginCapture, 2, 10010)                     \
  X(cuStreamBeginCapture_v2_ptsz, BeginCapture, 2, 10010)                \
  X(cuStreamEndCapture, EndCapture, 2, 10000)                            \
  X(cuStreamEndCapture_ptsz, EndCapture, 2, 10000)                       \
  X(cuGraphAddMemAllocNode, AddAllocationNode, 5, 11040)                 \
  X(cuGraphAddMemFreeNode, AddFreeNode, 5, 11040)                        \
  X(cuGraphAddNode, AddNode, 5, 12020)                                   \
  X(cuGraphAddNode_v2, AddNodeWithEdges, 6, 12030)                       \
  X(cuGraphClone, CopyGraph, 5, 10000)                                   \
  X(cuGraphInstantiate, CopyGraph, 5, 10000)                             \
  X(cuGraphInstantiate_v2, CopyGraph, 5, 11000)                          \
  X(cuGraphInstantiateWithFlags, CopyGraph, 5, 11040)                    \
  X(cuGraphInstantiateWithParams, CopyGraph, 5, 12000)                   \
  X(cuGraphInstantiateWithParams_ptsz, CopyGraph, 5, 12000)              \
  X(cuGraphExecUpdate, UpdateGraph, 4, 10020)                            \
  X(cuGraphExecUpdate_v2, UpdateGraph, 4, 12000)                         \
  X(cuGraphLaunch, LaunchGraph, 2, 10000)                                \
  X(cuGraphLaunch_ptsz, LaunchGraph, 2, 10000)                           \
  X(cuGraphDestroy, DestroyGraph, 1, 10000)                              \
  X(cuGraphExecDestroy, DestroyGraph, 1, 10000)                          \
  X(cuCtxCreate, CreateContext, 5, 2000)                                 \
  X(cuCtxCreate_v2, CreateContext, 5, 3020)                              \
  X(cuCtxCreate_v3, CreateContext, 5, 11040)                             \
  X(cuCtxCreate_v4, CreateContext, 5, 12050)                             \
  X(cuCtxDestroy, DestroyContext, 1, 2000)                               \
  X(cuCtxDestroy_v2, DestroyContext, 1, 4000)                            \
  X(cuCtxDetach, DetachContext, 1, 2000)                                 \
  X(cuDevicePrimaryCtxRetain, RetainPrimaryContext, 2, 7000)             \
  X(cuDevicePrimaryCtxReset, ResetPrimaryContext, 1, 7000)               \
  X(cuDevicePrimaryCtxReset_v2, ResetPrimaryContext, 1, 11000)           \
  X(cuDevicePrimaryCtxRelease, ReleasePrimaryContext, 1, 7000)           \
  X(cuDevicePrimaryCtxRelease_v2, ReleasePrimaryContext, 1, 11000)       \
  X(cuGreenCtxDestroy, DestroyGreenContext, 1, 12040)

// The hooked functions of the shared CUDA runtime: X(export, hook, the hook's arity). A statically
// linked runtime cannot be interposed, so its calls are recorded when they reach the driver.
#pragma once

#define VRAMTRACE_CUDA_RUNTIME(X)                                          \
  X(cudaGetDriverEntryPoint, GetEntryPoint, 4)                             \
  X(cudaGetDriverEntryPoint_ptsz, GetEntryPoint, 4)                        \
  X(cudaGetDriverEntryPointByVersion, GetProcAddress, 5)                   \
  X(cudaGetDriverEntryPointByVersion_ptsz, GetProcAddress, 5)              \
  X(cudaMalloc, AllocateDevice, 2)                                         \
  X(cudaMallocPitch, AllocatePitched, 5)                                   \
  X(cudaMalloc3D, Allocate3d, 2)                                           \
  X(cudaMallocManaged, AllocateManaged, 3)                                 \
  X(cudaFree, Free, 1)                                                     \
  X(cudaMallocHost, AllocatePinned, 3)                                     \
  X(cudaHostAlloc, AllocatePinned, 3)                                      \
  X(cudaFreeHost, Free, 1)                                                 \
  X(cudaHostRegister, Register, 3)                                         \
  X(cudaHostUnregister, Free, 1)                                           \
  X(cudaMallocArray, AllocateArray, 5)                                     \
  X(cudaMalloc3DArray, AllocateArray3d, 4)                                 \
  X(cudaMallocMipmappedArray, AllocateMipmaps, 5)                          \
  X(cudaFreeArray, FreeArray, 1)                                           \
  X(cudaFreeMipmappedArray, FreeArray, 1)                                  \
  X(cudaMallocAsync, AllocateAsync, 3)                                     \
  X(cudaMallocAsync_ptsz, AllocateAsync, 3)                                \
  X(cudaMallocFromPoolAsync, AllocateFromPool, 4)                          \
  X(cudaMallocFromPoolAsync_ptsz, AllocateFromPool, 4)                     \
  X(cudaFreeAsync, FreeAsync, 2)                                           \
  X(cudaFreeAsync_ptsz, FreeAsync, 2)                                      \
  X(cudaMemPoolCreate, CreatePool, 2)                                      \
  X(cudaDeviceGetDefaultMemPool, GetDevicePool, 2)                         \
  X(cudaDeviceGetMemPool, GetDevicePool, 2)                                \
  X(cudaMemGetDefaultMemPool, GetLocationPool, 3)                          \
  X(cudaMemGetMemPool, GetLocationPool, 3)                                 \
  X(cudaIpcOpenMemHandle, OpenIpc, 3)                                      \
  X(cudaIpcCloseMemHandle, Free, 1)                                        \
  X(cudaMemPoolImportPointer, ImportPoolPointer, 3)                        \
  X(cudaExternalMemoryGetMappedBuffer, MapExternalBuffer, 3)               \
  X(cudaExternalMemoryGetMappedMipmappedArray, MapExternalRuntimeArray, 3) \
  X(cudaGraphCreate, CreateGraph, 2)                                       \
  X(cudaStreamBeginCapture, BeginCapture, 2)                               \
  X(cudaStreamBeginCapture_ptsz, BeginCapture, 2)                          \
  X(cudaStreamBeginCaptureToGraph, BeginCaptureToGraph, 6)                 \
  X(cudaStreamBeginCaptureToGraph_ptsz, BeginCaptureToGraph, 6)            \
  X(cudaStreamBeginRecaptureToGraph, BeginRecapture, 5)                    \
  X(cudaStreamBeginRecaptureToGraph_ptsz, BeginRecapture, 5)               \
  X(cudaStreamEndCapture, EndCapture, 2)                                   \
  X(cudaStreamEndCapture_ptsz, EndCapture, 2)                              \
  X(cudaGraphAddMemAllocNode, AddAllocationNode, 5)                        \
  X(cudaGraphAddMemFreeNode, AddFreeNode, 5)                               \
  X(cudaGraphAddNode, AddRuntimeNode, 6)                                   \
  X(cudaGraphAddNode_v2, AddNodeWithEdges, 6)                              \
  X(cudaGraphClone, CopyGraph, 5)                                          \
  X(cudaGraphInstantiate, CopyGraph, 5)                                    \
  X(cudaGraphInstantiateWithFlags, CopyGraph, 5)                           \
  X(cudaGraphInstantiateWithParams, CopyGraph, 5)                          \
  X(cudaGraphInstantiateWithParams_ptsz, CopyGraph, 5)                     \
  X(cudaGraphExecUpdate, UpdateGraph, 4)                                   \
  X(cudaGraphLaunch, LaunchGraph, 2)                                       \
  X(cudaGraphLaunch_ptsz, LaunchGraph, 2)                                  \
  X(cudaGraphDestroy, DestroyGraph, 1)                                     \
  X(cudaGraphExecDestroy, DestroyGraph, 1)                                 \
  X(cudaDeviceReset, ResetDevice, 0)                                       \
  X(cudaThreadExit, ResetDevice, 0)

// The hooks of CUDA and HIP, by the file that holds them.
#pragma once

#include "hooks/gpu/abi.h"
#include "hooks/gpu/hook_table.h"

namespace vramtrace::shim::gpu {

// resolvers.cc
int GetProcAddress(Call call, const char* name, void** function, int version, uint64_t flags,
                   Word status);
int GetEntryPoint(Call call, const char* name, void** function, uint64_t flags, Word status);
int GetHipFunction(Call call, const char* name, void** function, Word c, Word d, Word e);

// linear_memory.cc
int AllocateDevice(Call call, Address* address, size_t bytes);
int AllocateWithFlags(Call call, Address* address, size_t bytes, unsigned flags);
int AllocatePitched(Call call, Address* address, size_t* pitch, size_t width, size_t height,
                    Word element_bytes);
int Allocate3d(Call call, PitchedPointer* pointer, Extent extent);
int AllocateManaged(Call call, Address* address, size_t bytes, Word flags);
int AllocatePinned(Call call, Address* address, size_t bytes, Word flags);
int Register(Call call, Address address, size_t bytes, Word flags);
int Free(Call call, Address address);

// arrays.cc
int CreateArray(Call call, Handle* array, const ArrayDescriptor* descriptor);
int CreateArray3d(Call call, Handle* array, const Array3dDescriptor* descriptor);
int CreateMipmaps(Call call, Handle* array, const Array3dDescriptor* descriptor, unsigned levels);
int AllocateArray(Call call, Handle* array, const ChannelFormat* format, size_t width,
                  size_t height, unsigned flags);
int AllocateArray3d(Call call, Handle* array, const ChannelFormat* format, Extent extent,
                    unsigned flags);
int AllocateMipmaps(Call call, Handle* array, const ChannelFormat* format, Extent extent,
                    unsigned levels, unsigned flags);
int MapExternalArray(Call call, Handle* array, Word memory, const ExternalArray* descriptor);
int MapExternalRuntimeArray(Call call, Handle* array, Word memory,
                            const ExternalRuntimeArray* descriptor);
int FreeArray(Call call, Handle array);

// stream_ordered.cc
int AllocateAsync(Call call, Address* address, size_t bytes, Handle stream);
int AllocateFromPool(Call call, Address* address, size_t bytes, Handle pool, Handle stream);
int FreeAsync(Call call, Address address, Handle stream);
int CreatePool(Call call, Handle* pool, const Properties* properties);
int GetDevicePool(Call call, Handle* pool, int device);
int GetLocationPool(Call call, Handle* pool, const Location* location, int type);

// virtual_memory.cc
int CreatePhysical(Call call, Handle* physical, size_t bytes, const void* properties, Word flags);
int ImportPhysical(Call call, Handle* physical, Word shared, Word type);
int CreateMulticast(Call call, Handle* multicast, Word properties);
int RetainPhysical(Call call, Handle* physical, Address address);
int ReleasePhysical(Call call, Handle physical);
int Map(Call call, Address address, size_t bytes, size_t offset, Handle physical, Word flags);
int Unmap(Call call, Address address, size_t bytes);

// imports.cc
int OpenIpc(Call call, Address* address, IpcHandle handle, Word flags);
int ImportPoolPointer(Call call, Address* address, Word pool, Word shared);
int MapExternalBuffer(Call call, Address* address, Word memory, const ExternalBuffer* descriptor);

// graphs.cc
int CreateGraph(Call call, Handle* graph, Word flags);
int BeginCapture(Call call, Handle stream, Word mode);
int BeginCaptureToGraph(Call call, Word stream, Word graph, Word c, Word d, Word e, Word f);
int BeginRecapture(Call call, Word stream, Word mode, Handle graph, Word d, Word e);
int EndCapture(Call call, Handle stream, Word graph);
int AddAllocationNode(Call call, Word node, Handle graph, Word after, Word count,
                      AllocationNode* parameters);
int AddFreeNode(Call call, Word node, Handle graph, Word after, Word count, Address address);
int AddNode(Call call, Word node, Handle graph, Word after, Word count, NodeParameters* parameters);
int AddNodeWithEdges(Call call, Word node, Handle graph, Word after, Word edges, Word count,
                     NodeParameters* parameters);
int AddRuntimeNode(Call call, Word node, Handle graph, Word c, Word d, Word e, Word f);
int CopyGraph(Call call, Handle* copy, Handle graph, Word c, Word d, Word e);
int UpdateGraph(Call call, Handle executable, Handle graph, Word c, Word d);
int LaunchGraph(Call call, Handle executable, Handle stream);
int DestroyGraph(Call call, Handle graph);

// contexts.cc
int CreateContext(Call call, Handle* context, Word b, Word c, Word d, Word e);
int DestroyContext(Call call, Handle context);
int DetachContext(Call call, Handle context);
int RetainPrimaryContext(Call call, Word context, int device);
int ResetPrimaryContext(Call call, int device);
int ReleasePrimaryContext(Call call, int device);
int DestroyGreenContext(Call call, Word context);
int ResetDevice(Call call);

}  // namespace vramtrace::shim::gpu

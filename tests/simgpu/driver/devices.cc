// libcuda: start-up, devices and contexts.
#include <bit>
#include <cstdio>

#include "core/machine.h"
#include "core/pools.h"
#include "driver/driver.h"

namespace {

std::atomic<bool> g_initialized = false;

// As an A100 has them.
int Attribute(CUdevice_attribute attribute, CUdevice device) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return 8;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      return 108;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
      return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
      return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
      return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
      return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
      return 65535;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
      return 2048;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:
      return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR:
      return 65536;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
      return 48 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
      return 163 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
      return 164 << 10;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
      return PciBus(BoardOf(device));
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
      return HasVirtualMemory() ? 1 : 0;
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES:
    case CU_DEVICE_ATTRIBUTE_SPARSE_CUDA_ARRAY_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_DEFERRED_MAPPING_CUDA_ARRAY_SUPPORTED:
      return 1;
    default:
      return 0;
  }
}

template <typename T, typename Value>
CUresult GiveOf(CUdevice device, T* out, Value value) {
  return Result(IsDevice(device) ? Give(out, value()) : kInvalidDevice);
}

CUresult GiveText(CUdevice device, char* out, int length, std::string (*text)(int board)) {
  if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
  if (out == nullptr || length <= 0) return CUDA_ERROR_INVALID_VALUE;
  std::snprintf(out, static_cast<size_t>(length), "%s", text(BoardOf(device)).c_str());
  return CUDA_SUCCESS;
}

// A null handle means the current context.
CUresult EnterOrFind(CUcontext handle, Context** context) {
  if (handle == nullptr) return Enter(context);
  *context = FindContext(handle);
  return *context != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

}  // namespace

CUresult simgpu::Enter(Context** context) {
  return g_initialized ? Result(CurrentContext(context)) : CUDA_ERROR_NOT_INITIALIZED;
}

extern "C" {

CUresult cuInit(unsigned int /*flags*/) {
  g_initialized = DeviceCount() > 0;
  return g_initialized ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int* version) { return Result(Give(version, DriverVersion())); }

CUresult cuGetErrorString(CUresult error, const char** text) {
  return Result(
      Give(text, error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "simulated driver error"));
}

CUresult cuGetErrorName(CUresult error, const char** text) { return cuGetErrorString(error, text); }

CUresult cuDeviceGetCount(int* count) { return Result(Give(count, DeviceCount())); }

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return GiveOf(ordinal, device, [&] { return ordinal; });
}

CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice device) {
  return GiveOf(device, bytes, Capacity);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return GiveOf(device, value, [&] { return Attribute(attribute, device); });
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice /*peer*/) {
  return GiveOf(device, can, [] { return 0; });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return GiveOf(device, uuid, [&] { return std::bit_cast<CUuuid>(Uuid(BoardOf(device))); });
}

// Only this version tells a MIG slice from its board.
CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  if (!HasSlices()) return cuDeviceGetUuid(uuid, device);
  return GiveOf(device, uuid, [&] { return std::bit_cast<CUuuid>(SliceUuid(BoardOf(device), 0)); });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return GiveText(device, name, length, [](int) { return std::string("Simulated GPU"); });
}

CUresult cuDeviceGetPCIBusId(char* id, int length, CUdevice device) {
  return GiveText(device, id, length, PciBusId);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  if (!g_initialized) return CUDA_ERROR_NOT_INITIALIZED;
  return Result(RetainPrimaryContext(Out(context), device));
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned int* flags, int* active) {
  Give(flags, 0);
  return GiveOf(device, active, [&] { return PrimaryContext(device).active.load(); });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return Result(ReleasePrimaryContext(device));
}
CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) { return cuDevicePrimaryCtxRelease(device); }
CUresult cuDevicePrimaryCtxReset(CUdevice device) { return Result(ResetPrimaryContext(device)); }
CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) { return cuDevicePrimaryCtxReset(device); }

CUresult cuCtxCreate(CUcontext* context, unsigned int /*flags*/, CUdevice device) {
  return g_initialized ? Result(CreateContext(Out(context), device)) : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuCtxCreate_v2(CUcontext* context, unsigned int flags, CUdevice device) {
  return cuCtxCreate(context, flags, device);
}

CUresult cuCtxCreate_v3(CUcontext* context, CUexecAffinityParam* /*affinities*/, int /*count*/,
                        unsigned int flags, CUdevice device) {
  return cuCtxCreate(context, flags, device);
}

CUresult cuCtxCreate_v4(CUcontext* context, CUctxCreateParams* /*parameters*/, unsigned int flags,
                        CUdevice device) {
  return cuCtxCreate(context, flags, device);
}

CUresult cuCtxDestroy(CUcontext context) { return Result(DestroyContext(context)); }
CUresult cuCtxDestroy_v2(CUcontext context) { return Result(DestroyContext(context)); }

CUresult cuCtxAttach(CUcontext* handle, unsigned int /*flags*/) {
  const auto lock = Lock();
  Context* context = nullptr;
  if (const CUresult error = Enter(&context)) return error;
  if (context->primary) return CUDA_ERROR_INVALID_CONTEXT;
  if (const Status error = Give(Out(handle), context)) return Result(error);
  ++context->references;
  return CUDA_SUCCESS;
}

CUresult cuCtxDetach(CUcontext handle) {
  const auto lock = Lock();
  Context* context = nullptr;
  if (const CUresult error = Enter(&context)) return error;
  if (context != FindContext(handle) || context->primary) return CUDA_ERROR_INVALID_CONTEXT;
  return --context->references > 0 ? CUDA_SUCCESS : Result(DestroyContext(handle));
}

CUresult cuCtxGetCurrent(CUcontext* context) { return Result(Give(Out(context), TopContext())); }
CUresult cuCtxSetCurrent(CUcontext context) { return Result(SetContext(context)); }
CUresult cuCtxPushCurrent(CUcontext context) { return Result(PushContext(context)); }
CUresult cuCtxPushCurrent_v2(CUcontext context) { return Result(PushContext(context)); }
CUresult cuCtxPopCurrent(CUcontext* context) { return Result(PopContext(Out(context))); }
CUresult cuCtxPopCurrent_v2(CUcontext* context) { return Result(PopContext(Out(context))); }

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext handle) {
  Context* context = nullptr;
  if (const CUresult error = EnterOrFind(handle, &context)) return error;
  return Result(Give(device, context->device));
}

CUresult cuCtxGetDevice(CUdevice* device) { return cuCtxGetDevice_v2(device, nullptr); }

CUresult cuCtxSynchronize_v2(CUcontext handle) {
  Context* context = nullptr;
  if (const CUresult error = EnterOrFind(handle, &context)) return error;
  return Result(SynchronizeContext(*context));
}

CUresult cuCtxSynchronize() { return cuCtxSynchronize_v2(nullptr); }
}

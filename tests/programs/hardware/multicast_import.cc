// Imports a multicast object, as NCCL's ranks do. It is no memory, so only the plain block counts.
#include "context.h"

int main() {
  UseFirstDevice();
  int is_supported = 0;
  cuDeviceGetAttribute(&is_supported, CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED, 0);
  CUmulticastObjectProp properties{2, 2 * kMiB, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0};
  size_t granularity = 0;
  CUmemGenericAllocationHandle made = 0;
  if (is_supported != 0 &&
      cuMulticastGetGranularity(&granularity, &properties, CU_MULTICAST_GRANULARITY_MINIMUM) == 0)
    properties.size = granularity;
  if (granularity == 0 || cuMulticastCreate(&made, &properties) != CUDA_SUCCESS) {
    std::puts("this GPU has no multicast");
    return kCannotTell;
  }

  int descriptor = -1;
  CUmemGenericAllocationHandle imported = 0;
  Must(
      cuMemExportToShareableHandle(&descriptor, made, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
  Must(cuMemImportFromShareableHandle(&imported, reinterpret_cast<void*>(intptr_t{descriptor}),
                                      CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
  CUmemAllocationProp said{};
  const CUresult status = cuMemGetAllocationPropertiesFromHandle(&said, imported);
  std::printf(
      "fact: an imported multicast handle's properties: status %d, location %d of type %d\n",
      status, said.location.id, said.location.type);
  std::printf("adding the device: %d\n", cuMulticastAddDevice(imported, 0));
  Must(cuMemRelease(imported));
  Must(cuMemRelease(made));

  CUdeviceptr block = 0;
  Must(cuMemAlloc(&block, Keeps("cuda:0", kMiB)));
  return 0;
}

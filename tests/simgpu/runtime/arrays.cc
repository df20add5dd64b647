// libcudart: arrays.
#include "channel_format.h"
#include "runtime/runtime.h"

namespace {

template <typename Create>
cudaError_t Describe(const cudaChannelFormatDesc* element, cudaExtent extent, unsigned int flags,
                     Create create) {
  if (element == nullptr) return simgpu::Report(cudaErrorInvalidValue);
  const auto [format, channels] = simgpu::FormatOf(*element);
  if (format == 0 || (channels == 3 && element->f <= cudaChannelFormatKindFloat)) {
    return simgpu::Report(cudaErrorInvalidChannelDescriptor);
  }
  const CUDA_ARRAY3D_DESCRIPTOR descriptor = {extent.width, extent.height,
                                              extent.depth, static_cast<CUarray_format>(format),
                                              channels,     flags};
  return create(&descriptor);
}

}  // namespace

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind f) {
  return {x, y, z, w, f};
}

cudaError_t cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* element,
                              cudaExtent extent, unsigned int flags) {
  return Describe(element, extent, flags, [&](const auto* descriptor) {
    return SIMGPU_FORWARD(cuArray3DCreate, 3020, array, descriptor);
  });
}

cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* element, size_t width,
                            size_t height, unsigned int flags) {
  return cudaMalloc3DArray(array, element, {width, height, 0}, flags);
}

cudaError_t cudaFreeArray(cudaArray_t array) {
  return array != nullptr ? SIMGPU_FORWARD(cuArrayDestroy, 2000, array) : cudaSuccess;
}

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t* array,
                                     const cudaChannelFormatDesc* element, cudaExtent extent,
                                     unsigned int levels, unsigned int flags) {
  return Describe(element, extent, flags, [&](const auto* descriptor) {
    return SIMGPU_FORWARD(cuMipmappedArrayCreate, 5000, array, descriptor, levels);
  });
}

cudaError_t cudaGetMipmappedArrayLevel(cudaArray_t* level, cudaMipmappedArray_const_t array,
                                       unsigned int index) {
  return SIMGPU_FORWARD(cuMipmappedArrayGetLevel, 5000, level,
                        const_cast<cudaMipmappedArray_t>(array), index);
}

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t array) {
  return array != nullptr ? SIMGPU_FORWARD(cuMipmappedArrayDestroy, 5000, array) : cudaSuccess;
}

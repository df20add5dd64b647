// libcuda: questions about an address.
#include "core/virtual_memory.h"
#include "driver/driver.h"

namespace {

// An address that the driver does not know has no block, and gets null values.
Status GiveAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address,
                     const std::optional<Block>& memory) {
  const Block block = memory.value_or(Block{0, {Place::kDevice, CU_DEVICE_INVALID}, {}});
  const bool pinned = block.place.kind == Place::kPinned;
  const bool managed = block.place.kind == Place::kManaged;
  const auto give_word = [&](uint64_t word) { return Give(static_cast<uint64_t*>(value), word); };
  const auto give_int = [&](int number) { return Give(static_cast<int*>(value), number); };
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return give_word(Number(block.context));
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return give_int(!memory ? 0 : pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return give_word(memory ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return give_word(pinned || managed ? address : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return give_int(managed ? 1 : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return give_int(block.place.device);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
      return give_word(Number(block.address));
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
      return give_word(block.bytes);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
      return give_word(Number(block.pool));
    default:
      return kNotSupported;
  }
}

}  // namespace

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  const auto memory = MemoryAround(Address(address));
  return Result(memory ? GiveAttribute(value, attribute, address, memory) : kInvalidValue);
}

CUresult cuPointerGetAttributes(unsigned int count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address) {
  if (attributes == nullptr || values == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const auto memory = MemoryAround(Address(address));
  for (unsigned int i = 0; i < count; ++i) {
    if (const Status error = GiveAttribute(values[i], attributes[i], address, memory)) {
      return Result(error);
    }
  }
  return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr* start, size_t* bytes, CUdeviceptr address) {
  Context* context = nullptr;
  if (const CUresult error = Enter(&context)) return error;
  const auto memory = MemoryAround(Address(address));
  if (!memory) return CUDA_ERROR_NOT_FOUND;
  Give(start, Number(memory->address));
  Give(bytes, memory->bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr* on_device, void* address,
                                      unsigned int /*flags*/) {
  const auto memory = MemoryAround(address);
  if (!memory || memory->place.kind != Place::kPinned) return CUDA_ERROR_INVALID_VALUE;
  return Result(Give(on_device, Number(address)));
}

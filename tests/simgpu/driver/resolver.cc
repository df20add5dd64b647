// libcuda: cuGetProcAddress, which picks an export as cudaTypedefs.h says.
#include <string_view>

#include "driver/driver.h"

// One signature of a function.
struct Signature {
  const char* name;
  int since;
  void* function;
  void* per_thread_function;
};

// Generated, with each function's oldest first. It ends with a null name.
extern "C" const Signature kSignatures[];  // NOLINT(modernize-avoid-c-arrays)

// A name that is unknown, or newer than the version, succeeds with a null pointer.
CUresult cuGetProcAddress_v2(const char* name, void** function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* status) {
  if (name == nullptr || function == nullptr || version > DriverVersion() ||
      flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  const bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  auto found = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  *function = nullptr;
  for (const Signature* signature = kSignatures; signature->name != nullptr; ++signature) {
    if (std::string_view(name) != signature->name) continue;
    if (signature->since <= version) {
      *function = per_thread ? signature->per_thread_function : signature->function;
    }
    found = *function != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS
                                 : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
  }
  Give(status, found);
  return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags) {
  const CUresult result = cuGetProcAddress_v2(name, function, version, flags, nullptr);
  return result == CUDA_SUCCESS && *function == nullptr ? CUDA_ERROR_NOT_FOUND : result;
}

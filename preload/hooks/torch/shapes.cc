// The hooks of the functions in which PyTorch knows a new tensor's shape and dtype. They leave
// those in the thread's ShapeHint, for the allocation that follows.
#include <unwind.h>

#include "events/record_event.h"
#include "events/shape_hint.h"
#include "hooks/torch/abi.h"
#include "stacks/unwinder.h"

namespace vramtrace::shim::torch {
namespace {

// Closes the shape hint when an exception leaves a hook. The shim has no C++ runtime, so the
// exception runs none of its destructors. But the unwinder calls each frame's personality routine
// as it passes, and TensorScope makes this function its frame's.
extern "C" [[gnu::used]] _Unwind_Reason_Code LeaveTensorScope(int /*version*/,
                                                              _Unwind_Action actions) {
  ShapeHint* hint = ShapeHint::IfThisThreadHasOne();
  if ((actions & _UA_CLEANUP_PHASE) != 0 && hint != nullptr) hint->Close();
  return _URC_CONTINUE_UNWIND;
}

MemoryFormat FormatOf(OptionalMemoryFormat format) {
  if (format == kChannelsLast) return MemoryFormat::kChannelsLast;
  return format == kChannelsLast3d ? MemoryFormat::kChannelsLast3d : MemoryFormat::kDefault;
}

// Keeps the shape hint open during a call that creates or resizes a tensor.
class TensorScope {
 public:
  [[gnu::always_inline]] explicit TensorScope(int32_t dtype, OptionalMemoryFormat format = 0)
      : hint_(ShapeHint::OfThisThread()) {
    asm(".cfi_personality 0x1b, LeaveTensorScope");  // 0x1b: a 32-bit relative offset.
    // This may call dlopen, which is safe only now, before the allocator's mutex is taken.
    LoadUnwinder();
    if (hint_ != nullptr) hint_->Open(dtype, FormatOf(format));
  }
  ~TensorScope() {
    if (hint_ != nullptr) hint_->Close();
  }
  TensorScope(const TensorScope&) = delete;
  TensorScope& operator=(const TensorScope&) = delete;

 private:
  ShapeHint* hint_;
};

int32_t DtypeOf(const void* tensor) {
  using GetDtype = int32_t(const void*, int32_t*);
  static constinit std::atomic<bool> searched = false;
  static constinit std::atomic<GetDtype*> get_dtype = nullptr;
  if (!searched.load(std::memory_order_acquire)) {
    get_dtype = reinterpret_cast<GetDtype*>(AnyDefinition("aoti_torch_get_dtype"));
    searched = true;
  }
  int32_t dtype = 0;
  GetDtype* get = get_dtype.load(std::memory_order_relaxed);
  return get != nullptr && get(tensor, &dtype) == 0 ? dtype : protocol::kUnknownDtype;
}

size_t Computed(IntArrayRef sizes, IntArrayRef strides, size_t item_bytes, size_t storage_bytes) {
  if (ShapeHint* hint = ShapeHint::OfThisThread()) {
    hint->SizeComputed({sizes.data, sizes.size}, {strides.data, strides.size}, item_bytes,
                       storage_bytes);
  }
  return storage_bytes;
}

// The address of a storage's memory. A c10::Storage points to a StorageImpl, whose data pointer
// follows its vtable and one word of reference counts. If that layout changes, the value matches no
// block, and so no block gets a wrong shape.
uintptr_t DataOf(const uintptr_t* const* storage) {
  return *storage != nullptr ? (*storage)[2] : 0;
}

template <typename Real>
[[gnu::always_inline]] inline void* SetStorage(Real real, void* tensor,
                                               const uintptr_t* const* storage, int64_t offset,
                                               IntArrayRef sizes, IntArrayRef strides) {
  ShapeHint* hint = offset == 0 ? ShapeHint::OfThisThread() : nullptr;
  if (hint == nullptr) return real(tensor, storage, offset, sizes, strides);
  protocol::Event event{.address = DataOf(storage),
                        .action = protocol::Action::kDescribe,
                        .api = protocol::Api::kTorch};
  hint->Close();
  void* result = real(tensor, storage, offset, sizes, strides);
  const ShapeView* shape = hint->TakeComputed(DtypeOf(tensor));
  // PyTorch copies a storage through a flat tensor of bytes, which says nothing about it.
  if (shape != nullptr && (shape->head.dtype != kByte || shape->head.rank != 1)) {
    RecordEvent(event, Stacks::kPythonIfAny, __builtin_return_address(0), {shape});
  }
  return result;
}

}  // namespace

VRAMTRACE_TORCH_HOOK(size_t, ContiguousBytes, (IntArrayRef sizes, size_t item, size_t offset),
                     "_ZN2at6detail30computeStorageNbytesContiguousEN3c108ArrayRefIlEEmm") {
  return Computed(sizes, {}, item, VRAMTRACE_REAL(ContiguousBytes)(sizes, item, offset));
}

VRAMTRACE_TORCH_HOOK(size_t, StridedBytes,
                     (IntArrayRef sizes, IntArrayRef strides, size_t item, size_t offset),
                     "_ZN2at6detail20computeStorageNbytesEN3c108ArrayRefIlEES3_mm") {
  return Computed(sizes, strides, item, VRAMTRACE_REAL(StridedBytes)(sizes, strides, item, offset));
}

VRAMTRACE_TORCH_HOOK(
    Returned, EmptyStrided,
    (IntArrayRef sizes, IntArrayRef strides, void* allocator, DispatchKeySet keys,
     ScalarType dtype),
    "_ZN2at6detail21empty_strided_genericEN3c108ArrayRefIlEES3_PNS1_9AllocatorENS1_"
    "14DispatchKeySetENS1_10ScalarTypeE") {
  const TensorScope scope(dtype);
  return VRAMTRACE_REAL(EmptyStrided)(sizes, strides, allocator, keys, dtype);
}

VRAMTRACE_TORCH_HOOK(bool, ResizeOutput, (const void* tensor, IntArrayRef sizes),
                     "_ZN2at6native13resize_outputERKNS_6TensorEN3c108ArrayRefIlEE") {
  const TensorScope scope(DtypeOf(tensor));
  return VRAMTRACE_REAL(ResizeOutput)(tensor, sizes);
}

VRAMTRACE_TORCH_HOOK(Returned, Empty,
                     (IntArrayRef sizes, void* allocator, DispatchKeySet keys, ScalarType dtype,
                      OptionalMemoryFormat format),
                     "_ZN2at6detail13empty_genericEN3c108ArrayRefIlEEPNS1_9AllocatorENS1_"
                     "14DispatchKeySetENS1_10ScalarTypeESt8optionalINS1_12MemoryFormatEE") {
  const TensorScope scope(dtype, format);
  return VRAMTRACE_REAL(Empty)(sizes, allocator, keys, dtype, format);
}

VRAMTRACE_TORCH_HOOK(Returned, Pin, (const void* tensor, OptionalDevice device),
                     "_ZN2at6native11_pin_memoryERKNS_6TensorESt8optionalIN3c106DeviceEE") {
  const TensorScope scope(DtypeOf(tensor));
  return VRAMTRACE_REAL(Pin)(tensor, device);
}

#define VRAMTRACE_RESIZE_HOOK(name, function)                                                \
  VRAMTRACE_TORCH_HOOK(const void*, name,                                                    \
                       (const void* tensor, IntArrayRef sizes, OptionalMemoryFormat format), \
                       "_ZN2at6native" function                                              \
                       "ERKNS_6TensorEN3c108ArrayRefIlEESt8optionalINS4_12MemoryFormatEE") { \
    const TensorScope scope(DtypeOf(tensor), format);                                        \
    return VRAMTRACE_REAL(name)(tensor, sizes, format);                                      \
  }

VRAMTRACE_RESIZE_HOOK(Resize, "7resize_")
VRAMTRACE_RESIZE_HOOK(ResizeCuda, "12resize_cuda_")

// torch.load and deepcopy make a bare storage first, and then a tensor on it.
#define VRAMTRACE_SET_STORAGE_HOOK(name, function)                                     \
  VRAMTRACE_TORCH_HOOK(void*, name,                                                    \
                       (void* tensor, const uintptr_t* const* storage, int64_t offset, \
                        IntArrayRef sizes, IntArrayRef strides),                       \
                       "_ZN2at6native" function                                        \
                       "ERNS_6TensorEN3c107StorageElNS3_8ArrayRefIlEES6_") {           \
    return SetStorage(VRAMTRACE_REAL(name), tensor, storage, offset, sizes, strides);  \
  }

VRAMTRACE_SET_STORAGE_HOOK(SetCpuStorage, "16set_storage_cpu_")
VRAMTRACE_SET_STORAGE_HOOK(SetCudaStorage, "17set_storage_cuda_")

}  // namespace vramtrace::shim::torch

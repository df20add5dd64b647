// What all parts of the core share. The core holds the behaviour that CUDA and HIP have in common.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

namespace simgpu {

// CUDA's driver, its runtime and HIP give these the same numbers.
enum Status : int {
  kOk = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidContext = 201,
  kPeerAccessUnsupported = 217,
  kInvalidHandle = 400,
  kIllegalState = 401,
  kLossyQuery = 402,
  kContextIsDestroyed = 709,
  kAlreadyRegistered = 712,
  kNotRegistered = 713,
  kNotSupported = 801,
  kCaptureUnsupported = 900,
  kCaptureInvalidated = 901,
  kCaptureMerge = 902,
  kCaptureUnmatched = 903,
  kCaptureImplicit = 906,
  kCaptureWrongThread = 908,
};

using Handle = void*;

// The one T. It is never destroyed: programs free memory in their own destructors.
template <typename T>
T& Immortal() {
  static auto* value = new T;
  return *value;
}

// Guards all of the core. Each function that a header offers takes it.
[[nodiscard]] inline auto Lock() { return std::unique_lock(Immortal<std::recursive_mutex>()); }

template <typename T, typename Value>
Status Give(T* out, Value value) {
  if (out == nullptr) return kInvalidValue;
  *out = static_cast<T>(std::move(value));
  return kOk;
}

// Lets the core fill in one of a vendor's handles or device pointers.
template <typename T>
  requires(sizeof(T) == sizeof(void*))
void** Out(T* out) {
  return reinterpret_cast<void**>(out);
}

inline uintptr_t Number(const void* address) { return reinterpret_cast<uintptr_t>(address); }
inline void* Address(uint64_t number) { return reinterpret_cast<void*>(number); }

// Both saturate, so that an absurd size stays absurd.
inline size_t RoundUp(size_t bytes, size_t unit) {
  return bytes > SIZE_MAX - unit ? SIZE_MAX : (bytes + unit - 1) / unit * unit;
}
inline size_t Times(size_t left, size_t right) {
  size_t product = 0;
  return __builtin_mul_overflow(left, right, &product) ? SIZE_MAX : product;
}

}  // namespace simgpu

// Just enough of PyTorch's C++ ABI to read arguments and pass them on. A changed signature changes
// the mangled name, so a release that we do not know simply bypasses that hook.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "hooks/torch/release_check.h"
#include "loader/real_function.h"

namespace vramtrace::shim::torch {

struct IntArrayRef {
  const int64_t* data;
  size_t size;
};

// The start of libstdc++'s std::string.
struct String {
  const char* data;
  size_t size;
};

struct Device {
  int8_t type;
  int8_t index;
};

struct Stream {
  Device device;
  uint64_t id;
};

inline constexpr int8_t kCpu = 0;
inline constexpr int8_t kCuda = 1;
inline constexpr int8_t kHip = 6;

using ScalarType = int8_t;
inline constexpr ScalarType kByte = 0;

using DispatchKeySet = uint64_t;
using OptionalMemoryFormat = uint16_t;
// The high byte is the optional's flag.
inline constexpr OptionalMemoryFormat kChannelsLast = 0x102;
inline constexpr OptionalMemoryFormat kChannelsLast3d = 0x103;
using OptionalDevice = uint32_t;

// Stands for any object that is returned through a hidden pointer. It cannot be copied, so a hook
// that returns the real function's result passes that pointer straight on.
struct Returned {
  Returned(const Returned&) = delete;
  Returned& operator=(const Returned&) = delete;
  ~Returned();
};

// The address of the block that a TensorImpl's elements lie in, or 0. It is read by offsets, since
// asking PyTorch could copy the storage. Where an old release has a count, it gives 0.
inline uint64_t BlockOf(const void* tensor) {
  if (!g_knows_tensors.load(std::memory_order_relaxed) && !LearnTensors(tensor)) return 0;
  constexpr size_t kFirstField = 2;
  const auto first_field = [](uintptr_t object) -> uintptr_t {
    if (object < 1 << 16 || object % sizeof(void*) != 0) return 0;
    return reinterpret_cast<const uintptr_t*>(object)[kFirstField];
  };
  return first_field(first_field(reinterpret_cast<uintptr_t>(tensor)));
}

// The real function behind `kHook`. PyTorch is never unloaded, so it is looked up once for all
// callers.
template <auto kHook>
[[gnu::always_inline]] inline auto Real(const char* symbol) {
  static constinit std::atomic<void*> cached = nullptr;
  void* real = cached.load(std::memory_order_relaxed);
  if (real == nullptr) {
    real = RealFunction(symbol, __builtin_return_address(0));
    cached.store(real, std::memory_order_relaxed);
  }
  return reinterpret_cast<decltype(kHook)>(real);
}

}  // namespace vramtrace::shim::torch

// Defines a hook under a mangled name. Its body calls the real function as VRAMTRACE_REAL(name).
// PyTorch throws through these hooks, and no destructor of ours runs when it does.
#define VRAMTRACE_TORCH_HOOK(result, name, parameters, symbol)                    \
  constinit const char* const kSymbolOf##name = symbol;                           \
  [[gnu::visibility("default")]] result name parameters asm(symbol); /* NOLINT */ \
  result name parameters

#define VRAMTRACE_REAL(name) ::vramtrace::shim::torch::Real<name>(kSymbolOf##name)

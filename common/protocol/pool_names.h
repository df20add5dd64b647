// The pools that the shim's own hooks report. The analyzer knows their frameworks by these names.
#pragma once

namespace vramtrace::protocol {

inline constexpr const char* kGgmlPool = "ggml";
inline constexpr const char* kGgmlFilePool = "ggml's mapped file";
inline constexpr const char* kJaxPool = "JAX";
inline constexpr const char* kTensorFlowPool = "TensorFlow";
inline constexpr const char* kCupyPool = "CuPy";

}  // namespace vramtrace::protocol

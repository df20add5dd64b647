// The parts of PJRT's C API that give a buffer's shape. Within major version 0, its table and its
// structs only grow at their ends. test_xla.py compares these with the header.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace vramtrace::shim::xla::pjrt {

enum Function {
  kDestroyError = 0,
  kBufferFromHost = 22,
  kDestroyExecutable = 40,
  kCountOutputs = 44,
  kDestroyLoadedExecutable = 50,
  kGetExecutable = 51,
  kExecute = 55,
  kElementType = 59,
  kDimensions = 60,
  kCopyToDevice = 69,
  kDevicePointer = 76,
  kCopyToMemory = 92,
  kFunctionsNeeded,
};

// Every struct begins with this.
struct Head {
  size_t struct_size;
  void* extension;
};

struct Api {
  Head head;
  Head version_head;
  int major_version;
  int minor_version;
  std::array<void*, kFunctionsNeeded> functions;
};

// The arguments of a function that takes only a handle, or begins with one.
struct HandleArguments {
  Head head;
  void* handle;
};

template <typename Answer>
struct Question {
  Head head;
  void* handle;
  Answer answer;
};

struct Dimensions {
  const int64_t* sizes;
  size_t rank;
};

struct BufferFromHostArguments {
  Head head;
  void* client;
  const void* data;
  int type;
  Dimensions dimensions;
};

struct ExecuteArguments {
  Head head;
  void* executable;
  void* options;
  void* argument_lists;
  size_t devices;
  size_t arguments;
  void* const* const* output_lists;  // By device, and then by output.
};

struct ElementType {
  const char* name;  // As JAX prints it.
  uint64_t bytes;    // 0 if it is less than a byte, or no data at all.
};

// By PJRT_Buffer_Type.
// clang-format off
inline constexpr auto kElementTypes = std::to_array<ElementType>({
    {"", 0}, {"bool", 1}, {"int8", 1}, {"int16", 2}, {"int32", 4}, {"int64", 8}, {"uint8", 1},
    {"uint16", 2}, {"uint32", 4}, {"uint64", 8}, {"float16", 2}, {"float32", 4}, {"float64", 8},
    {"bfloat16", 2}, {"complex64", 8}, {"complex128", 16}, {"float8_e5m2", 1}, {"float8_e4m3fn", 1},
    {"float8_e4m3b11fnuz", 1}, {"float8_e5m2fnuz", 1}, {"float8_e4m3fnuz", 1}, {"int4", 0},
    {"uint4", 0}, {"token", 0}, {"int2", 0}, {"uint2", 0}, {"float8_e4m3", 1}, {"float8_e3m4", 1},
    {"float8_e8m0fnu", 1}});
// clang-format on

}  // namespace vramtrace::shim::xla::pjrt

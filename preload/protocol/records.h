// The records that the shim puts in a ring. Enumerator values also go into traces, so they are
// never renumbered.
//
// Modules, code objects, frames and shapes are each numbered from 1 in the order in which they are
// published, and always precede their first use. Id 0 means "none".
#pragma once

#include <cstddef>
#include <cstdint>

namespace vramtrace::protocol {

enum class RecordKind : uint8_t {
  kEvent = 1,
  kModule = 2,
  kCode = 3,
  kFrame = 4,
  kShape = 5,
  kNotice = 6,  // Text for the user: something that this process could not record.
};

enum class Action : uint8_t {
  kAllocate = 1,
  kAllocateFailed = 2,
  kFree = 3,
  kFreeFailed = 4,  // Cancels the same thread's last kFree.
  kTeardownBegan = 5,
  kTeardownEnded = 6,  // The program went on allocating after Python had shut down.
};

enum class Api : uint8_t {
  kNone = 0,
  kCudaRuntime = 1,
  kCudaDriver = 2,
  kHip = 3,
  kTorch = 4,
  kTorchMapping = 5,    // CPU tensors in mapped files and shared memory.
  kTorchWorkspace = 6,  // Recorded as kTorch. The replay tells it from a tensor by its stack.
};

enum class DeviceKind : uint8_t { kCpu = 0, kCuda = 1, kHip = 2 };

inline constexpr int16_t kUnknownDevice = -1;

struct Event {
  uint64_t time_us = 0;  // Since the process began to record.
  uint64_t address = 0;
  uint64_t bytes = 0;  // 0 in a free: the allocation has the size.
  uint32_t native_stack = 0;
  uint32_t python_stack = 0;
  uint32_t shape = 0;
  uint32_t thread = 0;
  int16_t status = 0;  // The vendor's error code.
  int16_t device_index = kUnknownDevice;
  DeviceKind device_kind = DeviceKind::kCpu;
  Action action = Action::kAllocate;
  Api api = Api::kNone;
  uint8_t unused = 0;

  bool operator==(const Event&) const = default;
};

// Followed by the build id, then the path.
struct ModuleHead {
  uint32_t build_id_size;
};

// Followed by the file name, then the function name, both UTF-8.
struct CodeHead {
  uint32_t file_size;
};

enum class FrameKind : uint32_t { kNative = 1, kPython = 2 };

// Stacks form a tree, and a stack is named by its innermost frame.
struct Frame {
  uint32_t caller = 0;
  FrameKind kind = FrameKind::kNative;
  uint64_t owner = 0;     // The module or the code object.
  uint64_t position = 0;  // An ELF virtual address inside the call instruction, or a line.

  bool operator==(const Frame&) const = default;
};

inline constexpr int32_t kUnknownDtype = -1;

// Followed by `rank` sizes, then by as many strides if PyTorch passed any, each an int64_t.
struct ShapeHead {
  uint64_t storage_bytes;
  uint64_t item_bytes;
  int32_t dtype;  // c10::ScalarType.
  uint32_t rank;
};

inline constexpr size_t kMaxRecordBytes = 8192;

}  // namespace vramtrace::protocol

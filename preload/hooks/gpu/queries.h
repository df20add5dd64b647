// The questions that a hook asks the vendor's library about its call, such as which device is
// current. No query creates a context that the call itself would not have, or disturbs a stream
// capture.
//
// A query must not change the last error that the program can read back, so it may fail only where
// the real call fails too. Before ROCm 7 every HIP call overwrites the last error, so HIP is asked
// only before the real call, or after that has succeeded.
#pragma once

#include <cstdint>

#include "base/system.h"
#include "hooks/gpu/abi.h"
#include "hooks/gpu/hook_table.h"
#include "loader/real_function.h"

namespace vramtrace::shim::gpu {

inline bool IsHip(Call call) { return call.row.api == protocol::Api::kHip; }

// Calls the function `name` of the library that serves the call. Returns whether it exists and
// succeeded. `name` must be a literal.
template <typename Function, typename... Arguments>
bool Query(Call call, const char* name, Arguments... arguments) {
  const KeepErrno keep_errno;
  auto* function = reinterpret_cast<Function*>(FunctionBeside(name, call.real));
  return function != nullptr && function(arguments...) == kSuccess;
}

// Each of these gives protocol::kUnknownDevice if it cannot tell.
int16_t CurrentDevice(Call call);
int16_t DeviceOfPointer(Call call, Address address);  // CUDA only.
int16_t DeviceOfStream(Call call, Handle stream);     // HIP only.

// The version of the CUDA runtime or of HIP, in its own numbering, or 0.
int RuntimeVersion(Call call);

// The stream's value in events: 0 for the legacy default stream, and kPerThreadStream for the
// thread's own.
Handle NameStream(Call call, Handle stream);

struct Capture {
  Handle graph = 0;  // 0 unless the stream is being captured.
  Handle last_node = 0;
  bool invalidated = false;
};

Capture CaptureOf(Call call, Handle stream);

}  // namespace vramtrace::shim::gpu

// What a hook asks of the library that serves its call. No query creates a context that the call
// would not have, or disturbs a capture.
//
// The program's last error stays as it was if HIP is asked before the real call or after its
// success, since before ROCm 7 every call overwrites it, and if a query fails only where the real
// call does.
#pragma once

#include <cstdint>

#include "base/system.h"
#include "hooks/gpu/abi.h"
#include "hooks/gpu/hook_table.h"
#include "loader/real_function.h"

namespace vramtrace::shim::gpu {

inline bool IsHip(Call call) { return call.row.api == protocol::Api::kHip; }

// Whether the function is there and succeeds. `name` is a literal.
template <typename Function, typename... Arguments>
bool Ask(Call call, const char* name, Arguments... arguments) {
  const KeepErrno keep_errno;
  auto* function = reinterpret_cast<Function*>(FunctionBeside(name, call.real));
  return function != nullptr && function(arguments...) == kSuccess;
}

// Each of these gives protocol::kUnknownDevice if it cannot tell.
int16_t CurrentDevice(Call call);
int16_t DeviceOfPointer(Call call, Address address);  // CUDA only.
int16_t DeviceOfStream(Call call, Handle stream);     // HIP only.

// Of the CUDA runtime or of HIP, in its own numbering, or 0.
int RuntimeVersion(Call call);

// The stream as events have it: 0 for the legacy one, and kPerThreadStream for the thread's own.
Handle NameStream(Call call, Handle stream);

struct Capture {
  Handle graph = 0;  // 0 unless the stream is being captured.
  Handle last_node = 0;
  bool invalidated = false;
};

Capture CaptureOf(Call call, Handle stream);

}  // namespace vramtrace::shim::gpu

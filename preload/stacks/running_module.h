// Which of a model's modules this thread is running. It is read from the frames, since a hook on
// the module would change how PyTorch runs and compiles it.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/intern_table.h"
#include "recorder/recorder.h"
#include "stacks/python_frame.h"

namespace vramtrace::shim {

// The code of Module._wrapped_call_impl, once a module has been called. Its first local is the
// module.
inline constinit std::atomic<const void*> g_module_call = nullptr;

// The member's id of each module, in the low half. A model's are set anew when it is next called,
// so a dead module's entry does no harm.
inline constinit InternTable g_module_members(18);

// The module whose node of the autograd graph this thread is working on, or the weight whose
// gradient it has just accumulated.
inline constinit thread_local uint32_t t_backward_member = 0;

inline Key KeyOfModule(const void* module) {
  return {reinterpret_cast<uintptr_t>(module),
          Field<uintptr_t>(module, kObjectType) + g_process_epoch.load(std::memory_order_relaxed)};
}

// The id of the innermost that has one, or 0. A module that no model lists counts for its caller.
inline uint32_t RunningModule() {
  const void* code = g_module_call.load(std::memory_order_relaxed);
  if (code == nullptr) return 0;
  for (PythonFrame frame = PythonFrame::Innermost(); frame; frame = frame.Caller()) {
    if (frame.code() != code || frame.first_local() == nullptr) continue;
    if (const auto member =
            static_cast<uint32_t>(g_module_members.Find(KeyOfModule(frame.first_local()))))
      return member;
  }
  return t_backward_member;
}

}  // namespace vramtrace::shim

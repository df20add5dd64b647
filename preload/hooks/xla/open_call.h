// XLA and TensorFlow allocate on worker threads, which have no Python stack, while the thread that
// asked for the work waits. This lends them its stack.
#pragma once

#include <cstdint>

namespace vramtrace::shim::xla {

// The scope of a call that runs a compiled function, or an operation.
class OpenCall {
 public:
  OpenCall();
  ~OpenCall();
  OpenCall(const OpenCall&) = delete;
  OpenCall& operator=(const OpenCall&) = delete;

  // The Python stack of the open calls. 0 if there are none, or they are from different stacks,
  // since a worker does not show which of them it serves.
  static uint32_t Stack();

  // For a new block of an open call: kFirstOfCall or kLaterInCall.
  static uint32_t TakePlace();

 private:
  uint32_t stack_ = 0;
  int slot_ = -1;
};

}  // namespace vramtrace::shim::xla

// Contexts, which own most kinds of memory, and each thread's stack of them.
#pragma once

#include <atomic>

#include "core/common.h"

namespace simgpu {

// Its address is its handle. That of a destroyed context is used again.
struct Context {
  int device = 0;
  bool primary = false;
  int references = 0;
  std::atomic<bool> active = false;
  std::atomic<int> generation = 0;
};

// Null if the thread has none. It may have been destroyed or reset.
Context* TopContext();
// The same, if it can be used. This takes no lock.
Status CurrentContext(Context** context);

Status SetContext(Handle context);
Status PushContext(Handle context);
Status PopContext(Handle* context);

Context* FindContext(Handle context);
Status CreateContext(Handle* context, int device);
Status DestroyContext(Handle context);

Context& PrimaryContext(int device);
Status RetainPrimaryContext(Handle* context, int device);
Status ReleasePrimaryContext(int device);
Status ResetPrimaryContext(int device);

}  // namespace simgpu

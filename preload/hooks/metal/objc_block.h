// Wraps an Objective-C block that takes two objects, so that a function of ours runs before it. The
// wrapper is itself a block, laid out as in Clang's ABI for blocks.
#pragma once

#include <cstdint>

#include "hooks/metal/objc_runtime.h"

namespace vramtrace::shim::objc {

// Like any block on the stack, it must be copied by whoever keeps it. The copy retains the inner
// block for exactly as long as the inner block would have been retained without it.
class WrappedBlock {
 public:
  using Hook = void(Object first);

  WrappedBlock(void* inner, Hook* hook);

  // The block to pass on. It is the inner block itself if that is null, or if the process has no
  // runtime for blocks.
  void* get() { return class_ != nullptr && inner_ != nullptr ? this : inner_; }

 private:
  struct Descriptor;

  static void Invoke(WrappedBlock* block, Object first, Object second);
  static void Copy(WrappedBlock* copy, const WrappedBlock* block);
  static void Dispose(const WrappedBlock* block);

  static constinit const Descriptor kDescriptor;

  void* class_;
  [[maybe_unused]] int32_t flags_;
  [[maybe_unused]] int32_t reserved_ = 0;
  void (*invoke_)(WrappedBlock*, Object, Object) = Invoke;
  [[maybe_unused]] const Descriptor* descriptor_ = &kDescriptor;

  void* inner_;
  Hook* hook_;
  void* (*copy_)(const void*);
  void (*release_)(const void*);
};

}  // namespace vramtrace::shim::objc

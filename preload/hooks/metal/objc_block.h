// Puts a function in front of a block that takes two objects, as Clang's ABI for blocks lays it
// out.
#pragma once

#include <cstdint>

#include "hooks/metal/objc_runtime.h"

namespace vramtrace::shim::objc {

// Like any block on the stack, it has to be copied by whoever keeps it. The copy holds the inner
// block for just as long as that would have been held.
class FrontedBlock {
 public:
  using Front = void(Object first);

  FrontedBlock(void* inner, Front* front);

  // The inner block itself if that is null, or the process has no runtime for blocks.
  void* get() { return class_ != nullptr && inner_ != nullptr ? this : inner_; }

 private:
  struct Descriptor;

  static void Invoke(FrontedBlock* block, Object first, Object second);
  static void Copy(FrontedBlock* copy, const FrontedBlock* block);
  static void Dispose(const FrontedBlock* block);

  static constinit const Descriptor kDescriptor;

  void* class_;
  [[maybe_unused]] int32_t flags_;
  [[maybe_unused]] int32_t reserved_ = 0;
  void (*invoke_)(FrontedBlock*, Object, Object) = Invoke;
  [[maybe_unused]] const Descriptor* descriptor_ = &kDescriptor;

  void* inner_;
  Front* front_;
  void* (*copy_)(const void*);
  void (*release_)(const void*);
};

}  // namespace vramtrace::shim::objc

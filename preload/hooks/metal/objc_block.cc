#include "hooks/metal/objc_block.h"

#include "loader/real_function.h"

namespace vramtrace::shim::objc {
namespace {

constexpr int32_t kHasCopyAndDispose = 1 << 25;
constexpr int32_t kHasSignature = 1 << 30;

}  // namespace

struct FrontedBlock::Descriptor {
  uint64_t reserved;
  uint64_t size;
  void (*copy)(FrontedBlock*, const FrontedBlock*);
  void (*dispose)(const FrontedBlock*);
  const char* signature;
  const char* layout;
};

constinit const FrontedBlock::Descriptor FrontedBlock::kDescriptor = {
    0, sizeof(FrontedBlock), Copy, Dispose, "v24@?0@8@16", nullptr};

FrontedBlock::FrontedBlock(void* inner, Front* front)
    : class_(AnyDefinition("_NSConcreteStackBlock")),
      flags_(kHasCopyAndDispose | kHasSignature),
      inner_(inner),
      front_(front),
      copy_(reinterpret_cast<decltype(copy_)>(AnyDefinition("_Block_copy"))),
      release_(reinterpret_cast<decltype(release_)>(AnyDefinition("_Block_release"))) {
  if (copy_ == nullptr || release_ == nullptr) class_ = nullptr;
}

void FrontedBlock::Invoke(FrontedBlock* block, Object first, Object second) {
  block->front_(first);
  // Every block begins with the same fields, so the inner one's `invoke_` can be read through this
  // type.
  auto* inner = static_cast<FrontedBlock*>(block->inner_);
  inner->invoke_(inner, first, second);
}

void FrontedBlock::Copy(FrontedBlock* copy, const FrontedBlock* block) {
  copy->inner_ = block->copy_(block->inner_);
}

void FrontedBlock::Dispose(const FrontedBlock* block) { block->release_(block->inner_); }

}  // namespace vramtrace::shim::objc

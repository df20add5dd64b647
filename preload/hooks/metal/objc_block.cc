#include "hooks/metal/objc_block.h"

#include "loader/real_function.h"

namespace vramtrace::shim::objc {
namespace {

constexpr int32_t kHasCopyAndDispose = 1 << 25;
constexpr int32_t kHasSignature = 1 << 30;

}  // namespace

struct WrappedBlock::Descriptor {
  uint64_t reserved;
  uint64_t size;
  void (*copy)(WrappedBlock*, const WrappedBlock*);
  void (*dispose)(const WrappedBlock*);
  const char* signature;
  const char* layout;
};

constinit const WrappedBlock::Descriptor WrappedBlock::kDescriptor = {
    0, sizeof(WrappedBlock), Copy, Dispose, "v24@?0@8@16", nullptr};

WrappedBlock::WrappedBlock(void* inner, Hook* hook)
    : class_(AnyDefinition("_NSConcreteStackBlock")),
      flags_(kHasCopyAndDispose | kHasSignature),
      inner_(inner),
      hook_(hook),
      copy_(reinterpret_cast<decltype(copy_)>(AnyDefinition("_Block_copy"))),
      release_(reinterpret_cast<decltype(release_)>(AnyDefinition("_Block_release"))) {
  if (copy_ == nullptr || release_ == nullptr) class_ = nullptr;
}

void WrappedBlock::Invoke(WrappedBlock* block, Object first, Object second) {
  block->hook_(first);
  // Every block begins with the same fields, so the inner one's `invoke_` can be read through this
  // type.
  auto* inner = static_cast<WrappedBlock*>(block->inner_);
  inner->invoke_(inner, first, second);
}

void WrappedBlock::Copy(WrappedBlock* copy, const WrappedBlock* block) {
  copy->inner_ = block->copy_(block->inner_);
}

void WrappedBlock::Dispose(const WrappedBlock* block) { block->release_(block->inner_); }

}  // namespace vramtrace::shim::objc

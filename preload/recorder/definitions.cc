#include "recorder/definitions.h"

#include <algorithm>
#include <array>

#include "base/slow_lock.h"
#include "recorder/recorder.h"

namespace vramtrace::shim {
namespace {

// InternTable cannot erase, so a forgotten key gets this value. It is not 0, which would mark the
// entry as free, but its low 32 bits read as id 0.
constexpr uint64_t kForgotten = uint64_t{1} << 32;

Definitions* g_in_use = nullptr;

}  // namespace

uint32_t Definitions::Define(Key key, std::initializer_list<Bytes> parts) {
  static std::array<std::byte, protocol::kMaxRecordBytes> record;
  const SlowLock lock;
  if (const uint32_t id = Find(key)) return id;
  size_t size = 0;
  for (const Bytes part : parts) {
    const size_t length = std::min(part.size(), record.size() - size);
    std::copy_n(part.data(), length, record.data() + size);
    size += length;
  }
  if (count_ == UINT32_MAX || !PublishRecord(kind_, record.data(), size)) return 0;
  if (count_ == 0) {
    next_in_use_ = g_in_use;
    g_in_use = this;
  }
  ids_.Set(key, ++count_);
  return count_;
}

void Definitions::Forget(Key key) {
  const SlowLock lock;
  ids_.Set(key, kForgotten);
  forgotten_.fetch_add(1, std::memory_order_release);
}

void Definitions::ForgetAll() {
  for (; g_in_use != nullptr; g_in_use = g_in_use->next_in_use_) {
    g_in_use->ids_.Clear();
    g_in_use->count_ = 0;
  }
}

}  // namespace vramtrace::shim

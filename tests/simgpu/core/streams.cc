#include "core/streams.h"

#include <thread>

#include "core/capture.h"
#include "core/handles.h"

namespace simgpu {
namespace {

constexpr uintptr_t kLegacyHandle = 1;
constexpr uintptr_t kPerThreadHandle = 2;
constexpr unsigned kNonBlocking = 1;

// A context's legacy stream belongs to no thread.
using DefaultStreams =
    std::map<std::pair<const Context*, std::thread::id>, std::shared_ptr<Stream>>;

}  // namespace

Status CreateStream(Handle* stream, unsigned flags, int priority) {
  Context* context = nullptr;
  if (const Status error = CurrentContext(&context)) return error;
  if (stream == nullptr || flags > kNonBlocking) return kInvalidValue;
  const auto lock = Lock();
  const Stream created{.context = context, .blocking = flags == 0, .priority = priority};
  return Give(stream, Handles<Stream>::Add(std::make_shared<Stream>(created)));
}

Status DestroyStream(Handle stream) {
  const auto lock = Lock();
  const auto found = Handles<Stream>::Find(stream);
  if (found == nullptr) return kInvalidHandle;
  AbandonCapture(*found);
  Handles<Stream>::Remove(stream);
  return kOk;
}

void DestroyStreamsOf(const Context& context) {
  const auto lock = Lock();
  const auto goes = [&](Stream& stream) {
    if (stream.context == &context) AbandonCapture(stream);
    return stream.context == &context;
  };
  Handles<Stream>::RemoveIf(goes);
  std::erase_if(Immortal<DefaultStreams>(), [&](const auto& entry) { return goes(*entry.second); });
}

Status FindStream(StreamName name, std::shared_ptr<Stream>* stream) {
  const uintptr_t number = Number(name.handle);
  if (number > kPerThreadHandle) {
    *stream = Handles<Stream>::Find(name.handle);
    return *stream != nullptr ? kOk : kInvalidHandle;
  }
  Context* context = nullptr;
  if (const Status error = CurrentContext(&context)) return error;
  const bool legacy = number == kLegacyHandle || (number == 0 && !name.per_thread);
  const auto owner = legacy ? std::thread::id() : std::this_thread::get_id();
  auto& known = Immortal<DefaultStreams>()[{context, owner}];
  if (known == nullptr) known = std::make_shared<Stream>(Stream{context, true, legacy});
  return Give(stream, known);
}

}  // namespace simgpu

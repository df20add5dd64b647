// Streams. Work is done as it is enqueued, so a stream is always complete.
#pragma once

#include <memory>
#include <vector>

#include "core/contexts.h"

namespace simgpu {

struct Capture;

// A stream as a caller names it.
struct StreamName {
  Handle handle;
  bool per_thread;  // Whether the null handle means the thread's own stream, or the legacy one.
};

struct Stream {
  const Context* context;
  bool blocking = true;
  bool legacy = false;
  int priority = 0;
  std::shared_ptr<Capture> capture = nullptr;
  std::vector<Handle> last_nodes = {};       // What the next captured node depends on.
  std::vector<Handle> annotated_nodes = {};  // The last that were given with edge data.
  std::vector<uint64_t> edge_data = {};
};

inline int DeviceOf(const Stream& stream) { return stream.context->device; }

Status CreateStream(Handle* stream, unsigned flags, int priority);
Status DestroyStream(Handle stream);
void DestroyStreamsOf(const Context& context);

// The caller holds the lock for as long as it uses the stream.
Status FindStream(StreamName name, std::shared_ptr<Stream>* stream);

// Gives what `read` finds in the stream.
template <typename T, typename Read>
Status ReadStream(StreamName name, T* out, Read read) {
  const auto lock = Lock();
  std::shared_ptr<Stream> stream;
  if (const Status error = FindStream(name, &stream)) return error;
  return Give(out, read(*stream));
}

}  // namespace simgpu

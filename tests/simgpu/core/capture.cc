#include "core/capture.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/handles.h"

namespace simgpu {
namespace {

struct Event {
  std::weak_ptr<Capture> capture;
  std::vector<Handle> last_nodes;
};

using Captures = std::vector<std::shared_ptr<Capture>>;

std::atomic<size_t> g_capture_count = 0;  // Lets most calls skip the lock.
uint64_t g_last_id = 0;
thread_local CaptureMode t_mode = CaptureMode::kGlobal;

bool IsMode(int mode) { return mode >= 0 && mode <= static_cast<int>(CaptureMode::kRelaxed); }

template <typename Predicate>
bool InvalidateIf(Predicate predicate) {
  if (g_capture_count == 0) return false;
  const auto lock = Lock();
  bool any = false;
  for (const auto& capture : Immortal<Captures>()) {
    if (predicate(*capture)) capture->invalidated = any = true;
  }
  return any;
}

// The legacy stream waits for every blocking stream of its context.
bool Blocks(const Capture& capture, const Stream& user) {
  return user.legacy && std::ranges::any_of(capture.streams, [&](const Stream* stream) {
           return stream->blocking && stream->context == user.context;
         });
}

void Finish(Stream& origin) {
  const auto capture = origin.capture;
  for (Stream* stream : capture->streams) {
    stream->capture = nullptr;
    stream->last_nodes.clear();
    stream->edge_data.clear();
  }
  if (capture->invalidated && capture->made_graph) DestroyGraph(capture->graph);
  std::erase(Immortal<Captures>(), capture);
  --g_capture_count;
}

}  // namespace

Status BeginCapture(StreamName name, int mode, Handle graph, Dependencies after) {
  const auto lock = Lock();
  std::shared_ptr<Stream> stream;
  if (const Status error = FindStream(name, &stream)) return error;
  if (!IsMode(mode) || (graph != nullptr && !IsGraph(graph))) return kInvalidValue;
  if (stream->legacy) return kCaptureUnsupported;
  if (stream->capture != nullptr) return kIllegalState;
  const bool made_graph = graph == nullptr;
  if (made_graph) CreateGraph(&graph);
  stream->capture = std::make_shared<Capture>(Capture{++g_last_id,
                                                      graph,
                                                      made_graph,
                                                      static_cast<CaptureMode>(mode),
                                                      std::this_thread::get_id(),
                                                      {stream.get()}});
  stream->last_nodes.assign(after.begin(), after.end());
  Immortal<Captures>().push_back(stream->capture);
  ++g_capture_count;
  return kOk;
}

Status BeginRecapture(StreamName name, int mode, Handle graph) {
  const auto lock = Lock();
  if (graph == nullptr) return kInvalidValue;
  if (const Status error = BeginCapture(name, mode, graph)) return error;
  return ReopenGraph(graph);
}

Status SetCaptureDependencies(StreamName name, Dependencies after, const void* edge_data) {
  const auto lock = Lock();
  std::shared_ptr<Stream> stream;
  if (const Status error = FindStream(name, &stream)) return error;
  if (stream->capture == nullptr) return kIllegalState;
  stream->annotated_nodes = std::vector(after.begin(), after.end());
  stream->last_nodes = stream->annotated_nodes;
  std::vector<uint64_t> edges(after.size());
  if (edge_data != nullptr) std::memcpy(edges.data(), edge_data, edges.size() * sizeof(edges[0]));
  if (std::ranges::count(edges, 0) == std::ssize(edges)) edges.clear();
  stream->edge_data = std::move(edges);
  return kOk;
}

Status EndCapture(StreamName name, Handle* graph) {
  const auto lock = Lock();
  std::shared_ptr<Stream> stream;
  if (const Status error = FindStream(name, &stream)) return error;
  const auto capture = stream->capture;
  if (capture == nullptr) return kIllegalState;
  if (capture->streams.front() != stream.get()) return kCaptureUnmatched;
  if (capture->mode != CaptureMode::kRelaxed && capture->thread != std::this_thread::get_id()) {
    return kCaptureWrongThread;
  }
  Finish(*stream);
  Give(graph, capture->invalidated ? nullptr : capture->graph);
  return capture->invalidated ? kCaptureInvalidated : kOk;
}

void AbandonCapture(Stream& stream) {
  if (stream.capture == nullptr) return;
  stream.capture->invalidated = true;
  Finish(stream);
}

Status GetCaptureInfo(StreamName name, CaptureInfo* info) {
  const auto lock = Lock();
  std::shared_ptr<Stream> stream;
  if (const Status error = FindStream(name, &stream)) return error;
  for (const auto& capture : Immortal<Captures>()) {
    if (Blocks(*capture, *stream)) return kCaptureImplicit;
  }
  if (const Capture* capture = stream->capture.get()) {
    *info = {capture->invalidated ? CaptureStatus::kInvalidated : CaptureStatus::kActive,
             capture->id, capture->graph, stream->last_nodes};
    if (stream->last_nodes == stream->annotated_nodes) info->edge_data = stream->edge_data;
  }
  return kOk;
}

Status ExchangeCaptureMode(int* mode) {
  if (mode == nullptr || !IsMode(*mode)) return kInvalidValue;
  return Give(mode, std::exchange(t_mode, static_cast<CaptureMode>(*mode)));
}

Status CheckUnsafeCall() {
  if (g_capture_count == 0) return kOk;
  const bool forbidden = InvalidateIf([](const Capture& capture) {
    if (t_mode == CaptureMode::kRelaxed || capture.mode == CaptureMode::kRelaxed) return false;
    return capture.thread == std::this_thread::get_id() ||
           (t_mode == CaptureMode::kGlobal && capture.mode == CaptureMode::kGlobal);
  });
  return forbidden ? kCaptureUnsupported : kOk;
}

Status UseStream(StreamName name, std::shared_ptr<Stream>* stream) {
  if (const Status error = FindStream(name, stream)) return error;
  if (InvalidateIf([&](const Capture& capture) { return Blocks(capture, **stream); })) {
    return kCaptureImplicit;
  }
  const Capture* capture = (*stream)->capture.get();
  return capture != nullptr && capture->invalidated ? kCaptureInvalidated : kOk;
}

Status UseStreamOutsideCapture(StreamName name) {
  const auto lock = Lock();
  std::shared_ptr<Stream> stream;
  if (const Status error = UseStream(name, &stream)) return error;
  if (stream->capture == nullptr) return kOk;
  stream->capture->invalidated = true;
  return kCaptureUnsupported;
}

Status CheckContextIsNotCapturing(const Context& context) {
  const bool capturing = InvalidateIf(
      [&](const Capture& capture) { return capture.streams.front()->context == &context; });
  return capturing ? kCaptureUnsupported : kOk;
}

Status Enqueue(StreamName name, std::function<void()> work) {
  if (g_capture_count > 0) {
    const auto lock = Lock();
    std::shared_ptr<Stream> stream;
    if (const Status error = UseStream(name, &stream)) return error;
    if (stream->capture != nullptr) {
      Handle node = nullptr;
      const Status status =
          AddWorkNode(&node, stream->capture->graph, stream->last_nodes, std::move(work));
      if (status == kOk) stream->last_nodes = {node};
      return status;
    }
  }
  if (work) work();
  return kOk;
}

Status CreateEvent(Handle* event) {
  if (event == nullptr) return kInvalidValue;
  const auto lock = Lock();
  return Give(event, Handles<Event>::Add(std::make_shared<Event>()));
}

Status DestroyEvent(Handle event) {
  const auto lock = Lock();
  return Handles<Event>::Remove(event) ? kOk : kInvalidHandle;
}

Status RecordEvent(Handle event, StreamName name) {
  const auto lock = Lock();
  const auto found = Handles<Event>::Find(event);
  if (found == nullptr) return kInvalidHandle;
  std::shared_ptr<Stream> stream;
  if (const Status error = UseStream(name, &stream)) return error;
  return Give(found.get(), Event{stream->capture, stream->last_nodes});
}

Status WaitForEvent(StreamName name, Handle event) {
  const auto lock = Lock();
  const auto found = Handles<Event>::Find(event);
  if (found == nullptr) return kInvalidHandle;
  std::shared_ptr<Stream> stream;
  if (const Status error = UseStream(name, &stream)) return error;
  const auto capture = found->capture.lock();
  if (capture == nullptr) return kOk;
  if (stream->legacy || (stream->capture != nullptr && stream->capture != capture)) {
    capture->invalidated = true;
    return stream->legacy ? kCaptureImplicit : kCaptureMerge;
  }
  if (stream->capture == nullptr) capture->streams.push_back(stream.get());
  stream->capture = capture;
  for (Handle node : found->last_nodes) {
    if (std::ranges::count(stream->last_nodes, node) == 0) stream->last_nodes.push_back(node);
  }
  return kOk;
}

}  // namespace simgpu

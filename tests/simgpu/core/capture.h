// Stream capture, which turns a stream's work into a graph's nodes, and its rules.
#pragma once

#include <functional>
#include <span>
#include <thread>

#include "core/graphs.h"
#include "core/streams.h"

namespace simgpu {

enum class CaptureMode { kGlobal, kThreadLocal, kRelaxed };
enum class CaptureStatus { kNone, kActive, kInvalidated };

struct Capture {
  uint64_t id;
  Handle graph;
  bool made_graph;
  CaptureMode mode;
  std::thread::id thread;
  std::vector<Stream*> streams;  // The first began it.
  bool invalidated = false;
};

struct CaptureInfo {
  CaptureStatus status = CaptureStatus::kNone;
  uint64_t id = 0;
  Handle graph = nullptr;
  std::span<const Handle> last_nodes = {};
  std::span<const uint64_t> edge_data = {};  // Empty if it is all zero.
};

// Into a new graph, unless given one.
Status BeginCapture(StreamName name, int mode, Handle graph = nullptr, Dependencies after = {});
// Into a graph that exists, whose nodes must all be made again.
Status BeginRecapture(StreamName name, int mode, Handle graph);
// Says what the next node depends on. `edge_data` is null, or has an entry for each.
Status SetCaptureDependencies(StreamName name, Dependencies after, const void* edge_data);
Status EndCapture(StreamName name, Handle* graph);
void AbandonCapture(Stream& stream);
Status GetCaptureInfo(StreamName name, CaptureInfo* info);
Status ExchangeCaptureMode(int* mode);

// The same with the vendors' arguments. All but the status are optional.
template <typename StatusEnum, typename Id = uint64_t, typename Graph = Handle,
          typename Node = Handle, typename Edge = uint64_t>
Status GiveCaptureInfo(StreamName name, StatusEnum* status, Id* id = nullptr,
                       Graph* graph = nullptr, const Node** last_nodes = nullptr,
                       size_t* count = nullptr, const Edge** edges = nullptr) {
  CaptureInfo info;
  if (const Status error = GetCaptureInfo(name, &info)) return error;
  if (last_nodes != nullptr && edges == nullptr && !info.edge_data.empty()) return kLossyQuery;
  if (info.status == CaptureStatus::kActive) {
    Give(edges, reinterpret_cast<const Edge*>(info.edge_data.data()));
    Give(id, info.id);
    Give(graph, info.graph);
    Give(last_nodes, reinterpret_cast<const Node*>(info.last_nodes.data()));
    Give(count, info.last_nodes.size());
  }
  return Give(status, info.status);
}

// Each of these invalidates the captures whose rules the call breaks.

// For a call, such as a plain allocation, that the modes of captures may forbid.
Status CheckUnsafeCall();
// Finds a stream to put work on. The caller holds the lock.
Status UseStream(StreamName name, std::shared_ptr<Stream>* stream);
// The same for a call that cannot be captured.
Status UseStreamOutsideCapture(StreamName name);
Status CheckContextIsNotCapturing(const Context& context);

// Does the work now, or on each launch if the stream is capturing.
Status Enqueue(StreamName name, std::function<void()> work);

// Events matter only in that they draw other streams into a capture.
Status CreateEvent(Handle* event);
Status DestroyEvent(Handle event);
Status RecordEvent(Handle event, StreamName name);
Status WaitForEvent(StreamName name, Handle event);

}  // namespace simgpu

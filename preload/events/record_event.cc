#include "events/record_event.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "base/per_thread.h"
#include "events/members.h"
#include "events/segments.h"
#include "host/text.h"
#include "recorder/config.h"
#include "recorder/definitions.h"
#include "recorder/recorder.h"
#include "stacks/native_stack.h"
#include "stacks/operator_stack.h"
#include "stacks/python_code.h"
#include "stacks/python_collector.h"
#include "stacks/python_runtime.h"
#include "stacks/python_stack.h"
#include "stacks/running_module.h"

namespace vramtrace::shim {
namespace {

using protocol::Action;

constexpr size_t kMaxNameBytes = 128;

constinit Definitions g_names(protocol::RecordKind::kName, 14);
constexpr size_t kLabelTableLog2 = 14;
static_assert((size_t{1} << kLabelTableLog2) <= protocol::kLabelsKept);
constinit Definitions g_labels(protocol::RecordKind::kLabel, kLabelTableLog2);
constinit std::atomic<bool> g_in_teardown = false;

[[gnu::noinline]] void Mark(const Recording& recording, Action action) {
  protocol::Event mark{.action = action};
  recording.Publish(mark);
  g_in_teardown.store(action == Action::kTeardownBegan, std::memory_order_relaxed);
}

// Python's shutdown frees every tensor. Marking where it begins lets views end just before it.
// `goes_on` says that this event shows the program still at work, which ends a teardown once Python
// has gone.
void MarkTeardown(const Recording& recording, PythonPhase phase, bool goes_on) {
  const bool marked = g_in_teardown.load(std::memory_order_relaxed);
  if (!marked && phase == PythonPhase::kFinalizing) {
    Mark(recording, Action::kTeardownBegan);
  } else if (marked && goes_on && phase != PythonPhase::kFinalizing) {
    Mark(recording, Action::kTeardownEnded);
  }
}

[[gnu::noinline]] uint32_t InternText(Definitions& table, std::string_view text,
                                      size_t most_bytes) {
  text = protocol::Slice(text, 0, most_bytes);
  const Key key = Key::OfText(text);
  const uint32_t id = table.Find(key);
  return id != 0 ? id : table.Define(key, {std::as_bytes(std::span(text))});
}

uint16_t InternName(std::string_view name) {
  const uint32_t id = InternText(g_names, name, kMaxNameBytes);
  return id <= UINT16_MAX ? static_cast<uint16_t>(id) : 0;
}

// A thread mostly allocates through one function, whose name then needs no hashing.
uint16_t InternConstantName(std::string_view name) {
  static constinit thread_local struct {
    std::string_view::iterator text;
    uint64_t epoch;
    uint16_t id;
  } t_last{};
  const uint64_t epoch = g_process_epoch.load(std::memory_order_relaxed);
  if (t_last.text != name.begin() || t_last.epoch != epoch || t_last.id == 0) {
    t_last = {name.begin(), epoch, InternName(name)};
  }
  return t_last.id;
}

struct FrameworkStreams {
  std::array<uint64_t, 8> ids;

  uint64_t& On(int device) { return ids[static_cast<size_t>(device) % ids.size()]; }
  void Retire() { ids = {}; }
};

}  // namespace

uint64_t FrameworkStream(int device) {
  FrameworkStreams* streams = PerThread<FrameworkStreams>::GetIfCreated();
  return streams != nullptr ? streams->On(device) : 0;
}

void SetFrameworkStream(int device, uint64_t stream) {
  if (stream == FrameworkStream(device)) return;
  if (FrameworkStreams* streams = PerThread<FrameworkStreams>::Get()) streams->On(device) = stream;
}

[[gnu::flatten]] void RecordEvent(protocol::Event& event, Stacks stacks, const void* caller,
                                  const Details& details) {
  const bool allocates = event.action == Action::kAllocate ||
                         event.action == Action::kAllocateFailed ||
                         event.action == Action::kPlanAllocate;
  // Marks start the recording too, since the first usually comes before the first allocation.
  // So does a context, which takes memory by itself.
  const bool starts = allocates || event.action == Action::kMark ||
                      event.action == Action::kBeginRegion ||
                      event.action == Action::kCreateContext;
  const Recording recording(starts ? Recording::kStartIfNeeded : Recording::kIfStarted);
  if (!recording) {
    // The events from this one on change no total.
    if (event.action < Action::kCreateContext) Recording::CountLostEvent();
    return;
  }

  // The native stack goes first: unwinding is what notices a Python that was loaded late.
  const bool wanted = stacks != Stacks::kNone;
  const bool native = stacks == Stacks::kBoth || (wanted && config().native_stacks);
  if (native) event.native_stack = CaptureNativeStack(caller);
  const PythonRuntime* python = FindPython();
  if (python != nullptr) {
    const PythonPhase phase = python->phase();
    // The analyzer holds back events during a teardown. The Python package waits for its marks to
    // be replayed, so such a mark must end the teardown.
    const bool is_pythons_mark =
        protocol::IsMark(event.action) && event.stream == protocol::kPythonMarks;
    MarkTeardown(recording, phase, allocates || is_pythons_mark);
    if (wanted && phase == PythonPhase::kRunning) event.python_stack = CapturePythonStack(*python);
    if (event.action == Action::kFree && phase == PythonPhase::kRunning && IsCollecting(*python))
      event.flags |= protocol::kCollected;
    if (t_saw_ipython_cleanup) [[unlikely]] {
      t_saw_ipython_cleanup = false;
      Mark(recording, Action::kTeardownBegan);
    }
  }
  if (event.python_stack == 0) event.python_stack = details.callers_stack;
  if (!details.tensor_name.empty()) {
    event.offset = InternTensorName(details.name, details.tensor_name);
  } else if (allocates && event.api == protocol::Api::kTorch) {
    event.context = RunningModule();
  } else if (allocates && details.shape != nullptr && event.memory != protocol::Memory::kOverlay) {
    event.offset = RunningModule();
  }
  if (config().operators && allocates) event.python_stack = WithOperatorFrames(event.python_stack);
  if (wanted && !native && event.python_stack == 0) event.native_stack = CaptureNativeStack(caller);
  if (details.shape != nullptr) event.shape = details.shape->Intern();
  if (!details.name.empty()) {
    event.name =
        details.name_is_constant ? InternConstantName(details.name) : InternName(details.name);
  }
  if (!details.label.empty()) event.object = InternText(g_labels, details.label, kMaxLabelBytes);
  if (allocates && t_segment_depth > 0) SegmentScope::Flag(event);
  recording.Publish(event);
}

void RecordMark(Action action, uint64_t stream, uint64_t id, const char* label,
                const void* caller) {
  if (action != Action::kEndRegion && (label == nullptr || *label == '\0')) label = "(no name)";
  protocol::Event event{.address = id, .action = action, .stream = stream};
  Details details;
  if (label != nullptr) details.label = {label, strnlen(label, kMaxLabelBytes)};
  RecordEvent(event, Stacks::kPythonIfAny, caller, details);
}

}  // namespace vramtrace::shim

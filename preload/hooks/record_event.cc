#include "hooks/record_event.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "recorder/config.h"
#include "recorder/definitions.h"
#include "recorder/recorder.h"
#include "stacks/native_stack.h"
#include "stacks/operator_stack.h"
#include "stacks/python_runtime.h"
#include "stacks/python_stack.h"

namespace vramtrace::shim {
namespace {

using protocol::Action;

constexpr size_t kMaxNameBytes = 128;

constinit Definitions g_names(protocol::RecordKind::kName, 14);
constinit std::atomic<bool> g_in_teardown = false;

void Mark(const Recording& recording, Action action) {
  protocol::Event mark{.action = action};
  recording.Publish(mark);
  g_in_teardown.store(action == Action::kTeardownBegan, std::memory_order_relaxed);
}

// Python's shutdown frees every tensor. Marking where it begins lets views end just before it.
void MarkTeardown(const Recording& recording, PythonPhase phase, bool allocates) {
  const bool marked = g_in_teardown.load(std::memory_order_relaxed);
  if (!marked && phase == PythonPhase::kFinalizing) {
    Mark(recording, Action::kTeardownBegan);
  } else if (marked && allocates && phase != PythonPhase::kFinalizing) {
    Mark(recording, Action::kTeardownEnded);
  }
}

uint16_t InternName(std::string_view name) {
  const auto text = std::span(name).first(std::min(name.size(), kMaxNameBytes));
  Key key{text.size(), 0};
  // Whole words, of which the last may overlap the one before: a copy of varying size is slow.
  uint64_t word = 0;
  if (text.size() < sizeof(word)) {
    for (const char c : text) word = word << 8 | static_cast<uint8_t>(c);
    key.Absorb(word);
  }
  for (size_t at = 0; text.size() >= sizeof(word) && at < text.size(); at += sizeof(word)) {
    std::memcpy(&word, &text[std::min(at, text.size() - sizeof(word))], sizeof(word));
    key.Absorb(word);
  }
  uint32_t id = g_names.Find(key);
  if (id == 0) id = g_names.Define(key, {std::as_bytes(text)});
  return id <= UINT16_MAX ? static_cast<uint16_t>(id) : 0;
}

}  // namespace

void RecordEvent(protocol::Event& event, Stacks stacks, const void* caller,
                 const Details& details) {
  const bool allocates = event.action == Action::kAllocate ||
                         event.action == Action::kAllocateFailed ||
                         event.action == Action::kPlanAllocate;
  const Recording recording(allocates ? Recording::kStartIfNeeded : Recording::kIfStarted);
  if (!recording) return Recording::CountLostEvent();

  // The native stack goes first: unwinding is what notices a Python that was loaded late.
  const bool wanted = stacks != Stacks::kNone;
  const bool native = stacks == Stacks::kBoth || (wanted && config().native_stacks);
  if (native) event.native_stack = CaptureNativeStack(caller);
  const PythonRuntime* python = FindPython();
  if (python != nullptr) {
    const PythonPhase phase = python->phase();
    MarkTeardown(recording, phase, allocates);
    if (wanted && phase == PythonPhase::kRunning) event.python_stack = CapturePythonStack(*python);
  }
  if (config().operators && allocates) event.python_stack = WithOperatorFrames(event.python_stack);
  if (wanted && !native && event.python_stack == 0) event.native_stack = CaptureNativeStack(caller);
  if (details.shape != nullptr) event.shape = details.shape->Intern();
  if (!details.name.empty()) event.name = InternName(details.name);
  if (allocates && t_segment_depth > 0) event.flags |= protocol::kSegment;
  recording.Publish(event);
}

}  // namespace vramtrace::shim

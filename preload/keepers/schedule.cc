#include "keepers/schedule.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "base/side_stack.h"
#include "keepers/python_heap.h"
#include "keepers/walk.h"
#include "recorder/config.h"
#include "recorder/recorder.h"

namespace vramtrace::shim::keepers {
namespace {

using protocol::WalkRequest;

constexpr uint64_t kShortUs = 50'000;
constexpr uint64_t kShortestUs = 10'000;
constexpr uint64_t kFreePauses = 3;
constexpr uint64_t kRunPerPause = 1000;
constexpr uint64_t kLongestWaitUs = 2'000'000;
// Workspaces, and the tensor that is being made, have no Python object.
constexpr int64_t kUnexplainedBlocks = 3;

struct Pauses {
  uint64_t began_us = 0;
  uint64_t count = 0;
  uint64_t rationed_us = 0;
  bool had_long = false;
  bool had_out_of_memory = false;
};
constinit Pauses g_pauses;

uint64_t EnoughBlocks() {
  return static_cast<uint64_t>(std::max<int64_t>(g_live_blocks - kUnexplainedBlocks, 0));
}

void WalkInRation(bool may_be_long, uint64_t enough_blocks) {
  if (may_be_long && !g_pauses.had_long) {
    g_pauses.had_long = Walk({config().long_walk_us, enough_blocks}).pause_us > kShortUs;
    g_pauses.count += g_pauses.had_long ? 0 : 1;
    return;
  }
  const bool is_free = g_pauses.count < kFreePauses;
  const uint64_t ration = (Microseconds(CLOCK_MONOTONIC) - g_pauses.began_us) / kRunPerPause;
  const uint64_t limit =
      is_free ? kShortUs : std::min(kShortUs, ration - std::min(ration, g_pauses.rationed_us));
  if (limit < kShortestUs) return;
  const uint64_t pause = Walk({limit, enough_blocks}).pause_us;
  g_pauses.count += pause > 0 ? 1 : 0;
  g_pauses.rationed_us += is_free ? 0 : pause;
}

// Only the collector knows whether what a short walk left unexplained is a leak.
void WalkAtExit() {
  std::atomic<WalkRequest>* request = WalkRequestOfPage();
  if (request == nullptr) return;
  const KeepErrno keep_errno;
  *request = WalkRequest::kNone;
  if (!Walk({kShortUs, EnoughBlocks(), true, !g_pauses.had_long}).awaits_answer) return;
  const uint64_t deadline = Microseconds(CLOCK_MONOTONIC) + kLongestWaitUs;
  const timespec pause{0, 1'000'000};
  while (*request != WalkRequest::kLong && *request != WalkRequest::kDeclined &&
         Microseconds(CLOCK_MONOTONIC) < deadline)
    nanosleep(&pause, nullptr);
  if (request->exchange(WalkRequest::kNone) == WalkRequest::kLong)
    Walk({config().long_walk_us, UINT64_MAX, true});
}

Object (*g_build_value)(const char*, ...) = nullptr;

Object OnExit(Object /*self*/, Object /*arguments*/) {
  WalkAtExit();
  return g_build_value("");  // None.
}

// Python's own `atexit` is the last moment at which its heap is whole. No C function marks it.
void WatchExit() {
  static constinit struct {
    const char* name;
    Object (*function)(Object, Object);
    int takes_no_arguments;
    const char* doc;
  } method = {"vramtrace", OnExit, 4, nullptr};

  Object (*error)() = nullptr;
  Object (*modules)() = nullptr;
  Object (*item)(Object, const char*) = nullptr;
  Object (*make_function)(void*, Object, Object) = nullptr;
  Object (*call)(Object, const char*, const char*, ...) = nullptr;
  void (*release)(Object) = nullptr;
  void (*clear_error)() = nullptr;
  const bool has_all = OnSideStack([&] {
    return LookUp(g_build_value, "Py_BuildValue") && LookUp(error, "PyErr_Occurred") &&
           LookUp(modules, "PyImport_GetModuleDict") && LookUp(item, "PyDict_GetItemString") &&
           LookUp(make_function, "PyCFunction_NewEx") && LookUp(call, "PyObject_CallMethod") &&
           LookUp(release, "Py_DecRef") && LookUp(clear_error, "PyErr_Clear");
  });
  const Object module = has_all && error() == nullptr ? item(modules(), "atexit") : nullptr;
  if (module == nullptr) return;
  release(call(module, "register", "N", make_function(&method, nullptr, nullptr)));
  clear_error();
}

[[gnu::noinline]] void Begin() {
  g_pauses.began_us = Microseconds(CLOCK_MONOTONIC);
  const KeepErrno keep_errno;
  const PythonRuntime* python = FindPython();
  if (config().keepers && python != nullptr && python->phase() == PythonPhase::kRunning)
    WatchExit();
}

[[gnu::noinline]] void Answer(std::atomic<WalkRequest>& request) {
  WalkRequest wanted = request;
  if (!config().keepers) return;
  if (wanted == WalkRequest::kDemanded) Walk({kShortUs, EnoughBlocks()});
  if (wanted == WalkRequest::kShort) WalkInRation(false, EnoughBlocks());
  if (wanted == WalkRequest::kLong) WalkInRation(true, UINT64_MAX);
  request.compare_exchange_strong(wanted, WalkRequest::kNone);
}

}  // namespace

void WalkIfAsked() {
  if (g_pauses.began_us == 0) [[unlikely]]
    Begin();
  // If the program goes on with no exception, C++ has caught the failure.
  if (t_has_failed) [[unlikely]]
    g_ran_out = t_has_failed = false;
  std::atomic<WalkRequest>* request = WalkRequestOfPage();
  if (request != nullptr && request->load(std::memory_order_relaxed) != WalkRequest::kNone)
      [[unlikely]]
    Answer(*request);
}

void WalkIfRanOut() {
  if (g_ran_out.exchange(false) && config().keepers && WalkRequestOfPage() != nullptr)
    WalkInRation(!std::exchange(g_pauses.had_out_of_memory, true), EnoughBlocks());
}

void WalkIfStepsGain() {
  constexpr int kStepsInRow = 8;
  constexpr uint64_t kLeastGainBytes = 4 << 20;
  static constinit struct {
    int64_t blocks = 0;
    int in_row = 0;
    uint64_t first_bytes = 0;
    bool has_walked = false;
  } gains;
  const int64_t blocks = g_live_blocks;
  gains.in_row = blocks > std::exchange(gains.blocks, blocks) ? gains.in_row + 1 : 0;
  // The first steps also make what is meant to stay.
  if (gains.in_row <= 2) gains.first_bytes = g_gpu_bytes;
  if (gains.in_row < kStepsInRow || g_gpu_bytes < gains.first_bytes + kLeastGainBytes ||
      std::exchange(gains.has_walked, true))
    return;
  if (config().keepers && WalkRequestOfPage() != nullptr) WalkInRation(true, EnoughBlocks());
}

void WalkForProgram() {
  const uint64_t enough = EnoughBlocks();
  if (config().keepers && WalkRequestOfPage() != nullptr &&
      Walk({kShortUs, enough}).missing_blocks > enough / 10)
    Walk({config().long_walk_us, enough});
}

}  // namespace vramtrace::shim::keepers

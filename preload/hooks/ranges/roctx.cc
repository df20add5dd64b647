#include "hooks/ranges/roctx.h"

#include "base/system.h"
#include "events/record_event.h"
#include "hooks/ranges/owner.h"
#include "loader/real_function.h"
#include "loader/thunk.h"
#include "recorder/config.h"
#include "recorder/recorder.h"

namespace vramtrace::shim::roctx {
namespace {

using protocol::Action;

constexpr const char* kMark = "roctxMarkA";
constexpr const char* kPush = "roctxRangePushA";
constexpr const char* kPop = "roctxRangePop";
constexpr const char* kStart = "roctxRangeStartA";
constexpr const char* kStop = "roctxRangeStop";

// What a push or a pop returns if there is no ROCTX library. A weak reference finds the export even
// then.
constexpr int kNoDepth = -1;

// Set while a hook forwards its call. With another interposer, the call can come back through a
// hook, and must not be recorded twice.
constinit thread_local bool t_forwarding = false;

void Record(Original real, Action action, uint64_t id, const char* message) {
  Initialize();
  if (real.function == nullptr || t_forwarding || !config().ranges) return;
  if (!OpensUsersRanges(real.caller)) return;
  RecordMark(action, protocol::kRoctxMarks, id, message, real.caller);
}

class Forwarding {
 public:
  Forwarding() { t_forwarding = true; }
  ~Forwarding() { t_forwarding = before_; }
  Forwarding(const Forwarding&) = delete;
  Forwarding& operator=(const Forwarding&) = delete;

 private:
  bool before_ = t_forwarding;
};

void Mark(Original real, const char* message) {
  Record(real, Action::kMark, 0, message);
  const Forwarding forwarding;
  real.CallIfAny(message);
}

int Push(Original real, const char* message) {
  Record(real, Action::kBeginRegion, 0, message);
  const Forwarding forwarding;
  return real.CallOr(kNoDepth, message);
}

int Pop(Original real) {
  Record(real, Action::kEndRegion, 0, nullptr);
  const Forwarding forwarding;
  return real.CallOr(kNoDepth);
}

// Ids are recorded plus 1, since the library may give out 0, which in a trace means a pushed range.
uint64_t Start(Original real, const char* message) {
  const uint64_t id = [&] {
    const Forwarding forwarding;
    return real.CallOr(uint64_t{0}, message);
  }();
  Record(real, Action::kBeginRegion, id + 1, message);
  return id;
}

void Stop(Original real, uint64_t id) {
  Record(real, Action::kEndRegion, id + 1, nullptr);
  const Forwarding forwarding;
  real.CallIfAny(id);
}

[[gnu::always_inline]] inline Original Find(const char* symbol) {
  const void* caller = __builtin_return_address(0);
  return {RealFunction(symbol, caller), caller};
}

}  // namespace

Wrap* WrapperFor(const char* symbol) {
  if (SameText(symbol, kMark)) return Thunks<Mark, 2>::For;
  if (SameText(symbol, kPush)) return Thunks<Push, 2>::For;
  if (SameText(symbol, kPop)) return Thunks<Pop, 2>::For;
  if (SameText(symbol, kStart)) return Thunks<Start, 2>::For;
  return SameText(symbol, kStop) ? Thunks<Stop, 2>::For : nullptr;
}

// NOLINTBEGIN(readability-identifier-naming)
VRAMTRACE_EXPORT void roctxMarkA(const char* message) { Mark(Find(kMark), message); }
VRAMTRACE_EXPORT int roctxRangePushA(const char* message) { return Push(Find(kPush), message); }
VRAMTRACE_EXPORT int roctxRangePop() { return Pop(Find(kPop)); }
VRAMTRACE_EXPORT void roctxRangeStop(uint64_t id) { Stop(Find(kStop), id); }
VRAMTRACE_EXPORT uint64_t roctxRangeStartA(const char* message) {
  return Start(Find(kStart), message);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace vramtrace::shim::roctx

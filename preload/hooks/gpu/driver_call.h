// Records one call that takes memory from a device or gives it back. A call that a GPU library
// makes while it serves another is nested, and is not recorded. So a call that passes through a
// runtime and then the driver is recorded once.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "events/record_event.h"
#include "hooks/gpu/queries.h"

namespace vramtrace::shim::gpu {

using protocol::Action;
using protocol::DeviceKind;
using protocol::Event;
using protocol::Memory;

// Where memory lies. By default, on the current device.
struct Place {
  static Place Of(int allocation_type, Location location);

  std::optional<DeviceKind> host = std::nullopt;  // Pinned or managed.
  int16_t device = protocol::kUnknownDevice;
};

inline constexpr Place kPinned{DeviceKind::kPinned};
inline constexpr Place kManaged{DeviceKind::kManaged};

// What an allocating call asked for.
struct Request {
  uint64_t bytes = 0;
  Place place = {};
  Memory memory = Memory::kLinear;
  bool imported = false;
  Handle stream = 0;
  Handle graph = 0;  // If set, nothing is allocated until that graph is launched.
  const ShapeView* shape = nullptr;
};

// The scope of one hooked call. A hook makes one, calls Run, and then reports what the call did.
class DriverCall {
 public:
  explicit DriverCall(Call call)
      : call_(call), outermost_(t_open_calls_++ == 0 || !IsNested(call.caller)) {
    if (outermost_) t_open_caller_ = call.caller;
  }
  ~DriverCall() {
    if (t_open_calls_ > 0) --t_open_calls_;
    if (outermost_) t_open_caller_ = nullptr;
  }
  DriverCall(const DriverCall&) = delete;
  DriverCall& operator=(const DriverCall&) = delete;

  // A quick test that lets a hook skip all its work. True means that the call is nested, and is
  // just forwarded. False proves nothing, and the constructor then makes the full test.
  static bool IsKnownNested(Call call) { return t_open_calls_ != 0 && WasGpuLibrary(call.caller); }

  // Whether this call is recorded, which it is unless it is nested.
  bool is_recorded() const { return outermost_; }

  // Makes the real call. Returns true if it succeeded and is to be recorded.
  template <typename... Arguments>
  bool Run(Arguments... arguments) {
    if (outermost_ && IsHip(call_)) hip_device_ = CurrentDevice(call_);
    status_ = call_.Forward(arguments...);
    return outermost_ && status_ == kSuccess;
  }

  // Records the allocation or its failure, after Run, and returns the call's status. `result` is
  // where the call leaves its address or handle.
  int Allocated(const uint64_t* result, const Request& request) const {
    if (outermost_) Record(status_ == kSuccess && result != nullptr ? *result : 0, request);
    return status_;
  }

  // Makes a real call that frees memory, and records it. The event is published first, because
  // another thread can be given the address before the call returns. If the call fails, a second
  // event cancels the first.
  template <typename... Arguments>
  int RunFree(Event&& event, Arguments... arguments) const {
    const bool gives = outermost_ && (event.address != 0 || event.context != 0);
    if (gives) Send(event, Stacks::kBoth, {});
    const int status = call_.Forward(arguments...);
    if (gives && status != kSuccess) {
      Publish({.address = event.address,
               .status = static_cast<int16_t>(status),
               .action = Action::kFreeFailed});
    }
    return status;
  }

  void Publish(Event&& event, Stacks stacks = Stacks::kBoth, Details details = {}) const {
    if (outermost_) Send(event, stacks, details);
  }

  int status() const { return status_; }

 private:
  void Send(Event& event, Stacks stacks, const Details& details) const;  // Fills in the API.
  void Record(uint64_t address, const Request& request) const;
  int16_t current_device() const;

  static bool IsNested(const void* caller);
  static bool WasGpuLibrary(const void* code);  // Reads only the cache, so it can miss.

  // How many hooked calls are open on this thread. It stays too high once an exception, a longjmp
  // or a cancellation has left a hook, and is too high while a coroutine has yielded inside one. So
  // 0 proves that a call is not nested, but any other value proves nothing.
  static inline constinit thread_local uint64_t t_open_calls_ = 0;
  // The caller of the open call that is being recorded.
  static inline constinit thread_local const void* t_open_caller_ = nullptr;

  Call call_;
  bool outermost_;
  int status_ = kSuccess;
  int16_t hip_device_ = protocol::kUnknownDevice;
};

// Whether any graph has had an allocation node. Until one has, calls on graphs are not recorded.
bool HasPlans();

// How many streams are being captured.
inline constinit std::atomic<int> g_open_captures = 0;

}  // namespace vramtrace::shim::gpu

// Records a call that takes memory from a device or gives it back. Only the outermost such call on
// a thread counts, so one that passes through a runtime and then the driver is recorded once.
#pragma once

#include <cstddef>
#include <cstdint>

#include "hooks/hook_table.h"
#include "protocol/records.h"

namespace vramtrace::shim {

class DriverCall {
 public:
  DriverCall(Call call, protocol::Api api, protocol::DeviceKind device_kind)
      : call_(call), api_(api), device_kind_(device_kind), outermost_(t_depth_++ == 0) {}
  ~DriverCall() { --t_depth_; }
  DriverCall(const DriverCall&) = delete;
  DriverCall& operator=(const DriverCall&) = delete;

  // Asks the library that serves this call, through its function `query`. `query` is a literal.
  int16_t CurrentDevice(const char* query) const;

  // To be called after the real function. `address` is where that left its result.
  template <typename Address>
  void Allocated(int status, const Address* address, size_t bytes, int16_t device) const {
    const bool stored = status == 0 && address != nullptr;
    RecordAllocation(status, stored ? reinterpret_cast<uint64_t>(*address) : 0, bytes, device);
  }

  // Makes the real call. The free is published first, because another thread can be given the
  // address before the call returns.
  template <typename Address>
  int Free(Address address) const {
    RecordFree(protocol::Action::kFree, reinterpret_cast<uint64_t>(address), 0);
    const int status = call_.As<int(Address)>()(address);
    if (status != 0) {
      RecordFree(protocol::Action::kFreeFailed, reinterpret_cast<uint64_t>(address), status);
    }
    return status;
  }

 private:
  void RecordAllocation(int status, uint64_t address, size_t bytes, int16_t device) const;
  void RecordFree(protocol::Action action, uint64_t address, int status) const;

  static inline constinit thread_local int t_depth_ = 0;

  Call call_;
  protocol::Api api_;
  protocol::DeviceKind device_kind_;
  bool outermost_;
};

}  // namespace vramtrace::shim

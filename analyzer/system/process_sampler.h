// Decides when to sample one process's host and device memory: often while the process is young or
// allocating, and less and less often while it is idle. No call waits for a vendor's library.
#pragma once

#include <chrono>
#include <future>
#include <utility>
#include <vector>

#include "base/file.h"
#include "system/device_sampler.h"

namespace vramtrace {

class ProcessSampler {
 public:
  // `page` is a file that the process keeps mapped, which proves that its id is valid here.
  ProcessSampler(const ProcessInfo& process, const Path& page);

  // The samples that have come in since the last call.
  std::vector<Fact> Take();

  // The facts that came in with those samples. Each device's are returned once.
  std::vector<DeviceFacts> TakeDeviceFacts() { return std::exchange(facts_, {}); }

  // Requests the next samples if they are due. `active` says that the process has recorded more
  // since the last call, and `gone` that it has ended, so that it holds no memory.
  void Schedule(DeviceSampler& sampler, const std::vector<DeviceIdentity>& devices, bool active,
                bool gone);

 private:
  using Clock = std::chrono::steady_clock;

  uint64_t Now() const;  // In microseconds since the process's start, as its events are timed.

  int32_t pid_;  // 0 if the process's id is not valid in this PID namespace.
  int64_t start_unix_us_;
  Clock::time_point first_seen_ = Clock::now();
  Clock::time_point last_active_ = first_seen_;
  Clock::time_point last_begun_;
  size_t devices_described_ = 0;
  bool gone_when_asked_ = false;
  std::vector<Fact> taken_;
  std::vector<DeviceFacts> facts_;
  std::future<DeviceSampler::Answer> pending_;
};

}  // namespace vramtrace

#pragma once

#include <chrono>
#include <future>
#include <utility>
#include <vector>

#include "base/file.h"
#include "system/device_sampler.h"

namespace vramtrace {

// Samples one process's host and device memory: often while it is young or allocates, and ever more
// seldom while it does not.
class ProcessSampler {
 public:
  // `page` is a file that the process keeps mapped.
  ProcessSampler(const ProcessInfo& process, const Path& page);

  // The samples that have come in since the last call.
  std::vector<Fact> Take();

  // What came with them: the facts of each device, once.
  std::vector<DeviceFacts> TakeDeviceFacts() { return std::exchange(facts_, {}); }

  // Begins the next samples if they are due. `active` says that the process has recorded more.
  void Schedule(DeviceSampler& sampler, const std::vector<DeviceIdentity>& devices, bool active,
                bool gone);

 private:
  using Clock = std::chrono::steady_clock;

  uint64_t Now() const;

  int32_t pid_;  // 0 if it means another process here.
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

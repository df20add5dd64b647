#pragma once

#include <future>
#include <memory>
#include <thread>
#include <vector>

#include "trace/records.h"

namespace vramtrace {

// Asks the vendors' libraries on a thread of its own, since they can take seconds, or hang with
// their device. That thread starts with the first request.
class DeviceSampler {
 public:
  struct Answer {
    std::vector<DeviceSample> samples;  // One for each device, without a time.
    std::vector<DeviceFacts> facts;
  };

  DeviceSampler();
  ~DeviceSampler();
  DeviceSampler(const DeviceSampler&) = delete;
  DeviceSampler& operator=(const DeviceSampler&) = delete;

  // Leaves out the facts of the first `described` devices. `pid` is 0 if it is not known.
  std::future<Answer> Request(int32_t pid, std::vector<DeviceIdentity> devices, size_t described);

 private:
  struct Shared;
  static void Work(const std::shared_ptr<Shared>& shared);

  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace vramtrace

// Asks the vendors' management libraries how much memory is in use on each GPU. They can take
// seconds to answer, or hang with their device, so they are called on a thread of their own. That
// thread starts with the first request, and the destructor abandons it if it does not stop in time.
#pragma once

#include <future>
#include <memory>
#include <thread>
#include <vector>

#include "trace/records.h"

namespace vramtrace {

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

  // Samples all the `devices`. The answer has facts for all but the first `described`, which the
  // caller has already. `pid` is 0 if it is not known.
  std::future<Answer> Request(int32_t pid, std::vector<DeviceIdentity> devices, size_t described);

 private:
  struct Shared;
  static void Work(const std::shared_ptr<Shared>& shared);

  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace vramtrace

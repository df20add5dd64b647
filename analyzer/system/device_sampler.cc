#include "system/device_sampler.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>

#include "system/monitor.h"

namespace vramtrace {

struct SampleRequest {
  int32_t pid;
  std::vector<DeviceIdentity> devices;
  size_t described;
  std::promise<DeviceSampler::Answer> answer;
};

namespace {

constexpr std::chrono::seconds kShutdownTimeout(2);

// A query can hold a lock of the driver that the program's own calls wait for. So each is followed
// by a rest this many times as long, up to a limit.
constexpr int kRestPerQuery = 9;
constexpr std::chrono::milliseconds kLongestRest(100);

// A device's first sample does not wait, and its time includes the library's start.
bool HasNewDevice(const SampleRequest& request) {
  return request.described < request.devices.size();
}

class Monitors {
 public:
  DeviceSampler::Answer Read(const SampleRequest& request) {
    DeviceSampler::Answer answer;
    for (size_t i = 0; i < request.devices.size(); ++i) {
      const DeviceIdentity& device = request.devices[i];
      DeviceSample sample{.device_kind = device.kind, .device_index = device.index};
      if (Monitor* monitor = For(device)) {
        monitor->Read(device.id, request.pid, sample);
        if (auto gpu = i >= request.described ? monitor->Describe(device.id) : std::nullopt) {
          gpu->facts.kind = device.kind;
          gpu->facts.index = device.index;
          answer.facts.push_back(gpu->facts);
        }
      }
      answer.samples.push_back(sample);
    }
    return answer;
  }

 private:
  Monitor* For(const DeviceIdentity& device) {
    const auto [entry, is_new] = by_vendor_.try_emplace(device.kind);
    if (is_new) {
      const Path folder = Path(device.driver).parent_path();
      entry->second =
          device.kind == DeviceKind::kHip ? Monitor::OpenAmd(folder) : Monitor::OpenNvml(folder);
    }
    return entry->second.get();
  }

  std::map<DeviceKind, std::unique_ptr<Monitor>> by_vendor_;
};

}  // namespace

struct DeviceSampler::Shared {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<SampleRequest> requests;
  bool stopping = false;
  bool stopped = false;
};

DeviceSampler::DeviceSampler() : shared_(std::make_shared<Shared>()) {}

DeviceSampler::~DeviceSampler() {
  if (!thread_.joinable()) return;
  std::unique_lock lock(shared_->mutex);
  shared_->stopping = true;
  shared_->changed.notify_all();
  const bool stopped =
      shared_->changed.wait_for(lock, kShutdownTimeout, [this] { return shared_->stopped; });
  lock.unlock();
  stopped ? thread_.join() : thread_.detach();
}

std::future<DeviceSampler::Answer> DeviceSampler::Request(int32_t pid,
                                                          std::vector<DeviceIdentity> devices,
                                                          size_t described) {
  if (!thread_.joinable()) thread_ = std::thread(Work, shared_);
  const std::lock_guard lock(shared_->mutex);
  shared_->requests.push_back({pid, std::move(devices), described, {}});
  shared_->changed.notify_all();
  return shared_->requests.back().answer.get_future();
}

void DeviceSampler::Work(const std::shared_ptr<Shared>& shared) {
  auto monitors = std::make_unique<Monitors>();
  std::unique_lock lock(shared->mutex);
  for (;;) {
    shared->changed.wait(lock, [&shared] { return shared->stopping || !shared->requests.empty(); });
    if (shared->stopping) break;
    SampleRequest request = std::move(shared->requests.front());
    shared->requests.pop_front();
    lock.unlock();
    const auto start = std::chrono::steady_clock::now();
    request.answer.set_value(monitors->Read(request));
    const auto rest = std::min<std::chrono::nanoseconds>(
        kRestPerQuery * (std::chrono::steady_clock::now() - start), kLongestRest);
    lock.lock();
    if (HasNewDevice(request)) continue;
    shared->changed.wait_for(lock, rest, [&shared] {
      return shared->stopping ||
             std::any_of(shared->requests.begin(), shared->requests.end(), HasNewDevice);
    });
  }
  lock.unlock();
  monitors.reset();
  lock.lock();
  shared->stopped = true;
  shared->changed.notify_all();
}

}  // namespace vramtrace

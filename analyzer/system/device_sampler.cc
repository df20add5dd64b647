#include "system/device_sampler.h"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>

#include "system/monitor.h"

namespace vramtrace {
namespace {

constexpr std::chrono::seconds kLongestShutdown(2);

class Monitors {
 public:
  DeviceSample Read(const DeviceIdentity& device, int32_t pid) {
    const auto [entry, is_new] = by_vendor_.try_emplace(device.kind);
    if (is_new) {
      const Path folder = Path(device.driver).parent_path();
      entry->second = device.kind == DeviceKind::kHip ? Monitor::OpenRocmSmi(folder)
                                                      : Monitor::OpenNvml(folder);
    }
    DeviceSample sample{.device_kind = device.kind, .device_index = device.index};
    if (entry->second != nullptr) entry->second->Read(device.id, pid, sample);
    return sample;
  }

 private:
  std::map<DeviceKind, std::unique_ptr<Monitor>> by_vendor_;
};

struct Job {
  int32_t pid;
  std::vector<DeviceIdentity> devices;
  std::promise<std::vector<DeviceSample>> samples;
};

}  // namespace

struct DeviceSampler::Shared {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Job> jobs;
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
      shared_->changed.wait_for(lock, kLongestShutdown, [this] { return shared_->stopped; });
  lock.unlock();
  stopped ? thread_.join() : thread_.detach();
}

std::future<std::vector<DeviceSample>> DeviceSampler::Request(int32_t pid,
                                                              std::vector<DeviceIdentity> devices) {
  if (!thread_.joinable()) thread_ = std::thread(Work, shared_);
  const std::lock_guard lock(shared_->mutex);
  shared_->jobs.push_back({pid, std::move(devices), {}});
  shared_->changed.notify_all();
  return shared_->jobs.back().samples.get_future();
}

void DeviceSampler::Work(const std::shared_ptr<Shared>& shared) {
  auto monitors = std::make_unique<Monitors>();
  std::unique_lock lock(shared->mutex);
  for (;;) {
    shared->changed.wait(lock, [&shared] { return shared->stopping || !shared->jobs.empty(); });
    if (shared->stopping) break;
    Job job = std::move(shared->jobs.front());
    shared->jobs.pop_front();
    lock.unlock();
    std::vector<DeviceSample> samples;
    samples.reserve(job.devices.size());
    for (const DeviceIdentity& device : job.devices)
      samples.push_back(monitors->Read(device, job.pid));
    job.samples.set_value(std::move(samples));
    lock.lock();
  }
  lock.unlock();
  monitors.reset();
  lock.lock();
  shared->stopped = true;
  shared->changed.notify_all();
}

}  // namespace vramtrace

#include "system/process_sampler.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "system/host_memory.h"

namespace vramtrace {
namespace {

using namespace std::chrono_literals;

constexpr auto kShortestInterval = 10ms;
constexpr auto kLongestActiveInterval = 250ms;
constexpr auto kLongestIdleInterval = 10s;

}  // namespace

ProcessSampler::ProcessSampler(const ProcessInfo& process, const Path& page)
    : pid_(IsProcessThatMaps(process.pid, page) ? process.pid : 0),
      start_unix_us_(process.start_unix_us) {}

uint64_t ProcessSampler::Now() const {
  return static_cast<uint64_t>(std::max<int64_t>(UnixMicroseconds() - start_unix_us_, 0));
}

std::vector<Fact> ProcessSampler::Take() {
  if (pending_.valid() && pending_.wait_for(0s) == std::future_status::ready) {
    DeviceSampler::Answer answer = pending_.get();
    facts_.insert(facts_.end(), answer.facts.begin(), answer.facts.end());
    for (DeviceSample& sample : answer.samples) {
      sample.time_us = Now();
      if (gone_when_asked_ && sample.reach != SampleReach::kNothing) {
        sample.reach = SampleReach::kProcess;
        sample.process_bytes = 0;
      }
      taken_.emplace_back(sample);
    }
  }
  return std::exchange(taken_, {});
}

void ProcessSampler::Schedule(DeviceSampler& sampler, const std::vector<DeviceIdentity>& devices,
                              bool active, bool gone) {
  const Clock::time_point now = Clock::now();
  if (active) last_active_ = now;
  const Clock::duration interval =
      std::max(std::clamp<Clock::duration>((now - first_seen_) / 8, kShortestInterval,
                                           kLongestActiveInterval),
               std::min<Clock::duration>((now - last_active_) / 8, kLongestIdleInterval));
  const bool has_new_device = !pending_.valid() && devices_described_ < devices.size();
  if (now - last_begun_ < interval && !has_new_device) return;
  last_begun_ = now;
  if (std::optional<HostSample> host = pid_ != 0 ? ReadHostMemory(pid_) : std::nullopt) {
    host->time_us = Now();
    taken_.emplace_back(*host);
  }
  if (pending_.valid() || devices.empty()) return;
  pending_ = sampler.Request(pid_, devices, std::exchange(devices_described_, devices.size()));
  gone_when_asked_ = gone;
}

}  // namespace vramtrace

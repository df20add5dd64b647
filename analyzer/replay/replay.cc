#include "replay/replay.h"

namespace vramtrace {

void Replay::OnEvent(const Event& event) {
  if (event.action == Action::kTeardownBegan) {
    in_teardown_ = true;
  } else if (event.action == Action::kTeardownEnded) {
    in_teardown_ = false;
    for (const Event& held : std::exchange(held_, {})) Apply(held);
  } else if (in_teardown_) {
    held_.push_back(event);
  } else {
    Apply(event);
  }
}

void Replay::OnFact(const Fact& fact) {
  if (const auto* device = std::get_if<DeviceSample>(&fact)) {
    // One from the teardown does not fit the ledger, and serves only if there is no other.
    const auto account = ledger_.accounts().find({device->device_kind, device->device_index});
    const bool has_none =
        account != ledger_.accounts().end() && !account->second.footprint.latest();
    if (!in_teardown_ || has_none) ledger_.Apply(*device);
  } else if (const auto* host = std::get_if<HostSample>(&fact)) {
    if (!fullest_host_ || host->resident_bytes > fullest_host_->resident_bytes) {
      fullest_host_ = *host;
    }
    if (!in_teardown_) Keep(*host);
  } else {
    catalog_.Add(fact);
  }
}

void Replay::Keep(const HostSample& sample) {
  constexpr size_t kMostSamples = 512;
  if (host_samples_seen_++ % host_sample_stride_ != 0) return;
  if (host_samples_.size() == kMostSamples) {
    for (size_t i = 0; i < kMostSamples / 2; ++i) host_samples_[i] = host_samples_[2 * i];
    host_samples_.resize(kMostSamples / 2);
    host_sample_stride_ *= 2;
  }
  host_samples_.push_back(sample);
}

void Replay::Apply(const Event& event) {
  ledger_.Apply(event, sites_.OriginOf(event), catalog_.FindShape(event.shape));
}

}  // namespace vramtrace

#include "collect/trace_thinner.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "base/error.h"
#include "host/run_folder.h"

namespace vramtrace {
namespace {

constexpr std::chrono::seconds kMeasurementInterval(10);
constexpr uint64_t kMeasurementsPerBound = 64;

}  // namespace

// The copy takes up to half as much again as its trace, and the traces grow meanwhile.
void TraceThinner::BeginIfTooLarge() {
  const DiskBound::Files traces = bound_.Measure(protocol::kTraceSuffix);
  is_over_ = traces.total_bytes > bound_.trace_bytes() / 5 * 3;
  if (!is_over_) return;
  for (const auto& [size, trace] : traces.large) {
    if (copy_ != nullptr) return;
    if (std::exchange(sizes_when_tried_[trace], size) != size) copy_ = ThinnedCopy::Begin(trace);
  }
}

std::unique_ptr<ThinnedCopy> TraceThinner::Step() {
  const auto now = std::chrono::steady_clock::now();
  try {
    if (copy_ == nullptr &&
        (is_due_ || unmeasured_bytes_ >= bound_.bytes() / kMeasurementsPerBound ||
         (unmeasured_bytes_ > 0 && now >= next_measurement_))) {
      is_due_ = false;
      unmeasured_bytes_ = 0;
      next_measurement_ = now + kMeasurementInterval;
      BeginIfTooLarge();
    }
    if (copy_ == nullptr || !copy_->Step()) return nullptr;
    is_due_ = true;
    return std::move(copy_);
  } catch (const Error& error) {
    if (!std::exchange(has_warned_, true))
      spdlog::warn("{}; the run may outgrow --max-size", error.what());
    copy_.reset();
    is_due_ = false;
    return nullptr;
  }
}

}  // namespace vramtrace

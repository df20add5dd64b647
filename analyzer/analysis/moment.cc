#include "analysis/moment.h"

#include <algorithm>
#include <ctime>

namespace vramtrace {
namespace {

constexpr uint64_t kSecondUs = 1'000'000;

constexpr uint64_t kDayUs = 86400 * kSecondUs;

// The first such time of day from the process's start on. The log cuts times to the millisecond.
uint64_t SinceStart(uint64_t clock_us, const ProcessInfo& process) {
  const time_t seconds = process.start_unix_us / static_cast<int64_t>(kSecondUs);
  tm local{};
  localtime_r(&seconds, &local);
  const uint64_t start_us =
      static_cast<uint64_t>((local.tm_hour * 60 + local.tm_min) * 60 + local.tm_sec) * kSecondUs +
      static_cast<uint64_t>(process.start_unix_us) % kSecondUs;
  return (clock_us + 999 + kDayUs - start_us) % kDayUs;
}

uint64_t LengthOf(const ProcessAnalysis& process) {
  return std::max(process.outcome.alive_us, process.replay->latest_time_us());
}

}  // namespace

std::optional<uint64_t> TimeOf(const Moment& moment, const ProcessAnalysis& process) {
  if (moment.kind == Moment::kAfter) return moment.microseconds;
  if (moment.kind != Moment::kClock) return std::nullopt;
  const uint64_t first_us = SinceStart(moment.microseconds, process.info());
  // If that is gone, the same time of a later day may not be.
  const uint64_t kept_us = process.first_kept.value_or(Checkpoint()).time_us;
  const uint64_t days = (kept_us - std::min(kept_us, first_us) + kDayUs - 1) / kDayUs;
  return first_us + days * kDayUs <= LengthOf(process) ? first_us + days * kDayUs : first_us;
}

std::optional<RunExtent> KeepThoseRunningAt(Analysis& analysis, const Moment& moment) {
  if (analysis.processes.empty()) return std::nullopt;
  RunExtent extent;
  std::erase_if(analysis.processes, [&](const ProcessAnalysis& process) {
    const std::optional<uint64_t> time = TimeOf(moment, process);
    if (!time || process.info().pid == 0) return time.has_value();
    const auto start = static_cast<uint64_t>(process.info().start_unix_us);
    extent = {std::min(extent.first_unix_us, start),
              std::max(extent.last_unix_us, start + LengthOf(process)),
              std::max(extent.longest_us, LengthOf(process))};
    // The log cuts times to the millisecond, and a time of day stands for the whole of one.
    return *time > LengthOf(process) + (moment.kind == Moment::kClock ? 999 : 0);
  });
  return analysis.processes.empty() ? std::optional(extent) : std::nullopt;
}

MomentCutoff::MomentCutoff(const Moment& moment, const ProcessAnalysis& process, Device device,
                           Layer layer)
    : kind_(moment.kind),
      device_(device),
      layer_(layer),
      at_end_(process.replay->ledger().accounts().at(device)),
      deadline_us_(TimeOf(moment, process).value_or(UINT64_MAX)) {
  if (deadline_us_ != UINT64_MAX) begin_before_us_ = deadline_us_ + 1;
  if (kind_ == Moment::kPeak) begin_before_us_ = at_end_[layer].totals().peak_us;
  if (const std::optional<Failure>& last = at_end_.last_out_of_memory;
      last && kind_ == Moment::kOutOfMemory)
    begin_before_us_ = last->request.allocated_us;
  if (process.first_kept && process.first_kept->time_us >= begin_before_us_)
    throw MomentGone(moment.typed.empty() ? "the history of that moment" : "--at " + moment.typed,
                     process.info(), *process.first_kept);
}

bool MomentCutoff::Admits(const Change& change) {
  if (reached_ || change.block.device != device_) return false;
  if (change.reason == Change::kEarlier) return true;
  reached_ = change.event.time_us > deadline_us_;
  if (reached_) return false;
  if (kind_ == Moment::kPeak) {
    reached_ = change.account[layer_].totals().live_bytes == at_end_[layer_].totals().peak_bytes;
  } else if (kind_ == Moment::kOutOfMemory && change.kind == Change::kFailed) {
    const std::optional<Failure>& last = at_end_.last_out_of_memory;
    reached_ = last && change.account.out_of_memory == at_end_.out_of_memory &&
               change.block.allocated_us == last->request.allocated_us;
  }
  return true;
}

}  // namespace vramtrace

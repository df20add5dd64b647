#include "views/stats.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "views/notes.h"
#include "views/text.h"

namespace vramtrace {
namespace {

constexpr double kFragmented = 0.3;
constexpr double kNearlyFull = 0.9;
constexpr double kMostlyIdle = 0.3;
constexpr double kWasteful = 0.2;

Contender Subject(const Analysis& analysis, const std::optional<Moment>& moment) {
  const std::optional<Contender> heaviest = Heaviest(analysis);
  if (!heaviest)
    throw Error("{} has no figures: {}", analysis.folder.native(),
                Notes(analysis).empty() ? "it is empty" : Notes(analysis).front());
  if (moment && moment->kind == Moment::kOutOfMemory && !heaviest->account->last_out_of_memory) {
    throw Error("--at oom: {} of {} never ran out of memory", heaviest->device.Name(),
                ProcessLabel(*heaviest->process));
  }
  return *heaviest;
}

std::optional<double> Ratio(uint64_t part, std::optional<uint64_t> whole) {
  if (!whole || *whole == 0) return std::nullopt;
  return static_cast<double>(part) / static_cast<double>(*whole);
}

// "train.py:12 (1.0 GiB)": the line that holds the most at that layer's peak.
std::string TopLine(const Contender& subject, Layer layer) {
  const std::vector<LineTotals> lines = (*subject.account)[layer].Lines();
  if (lines.empty()) return "no line";
  const Replay& replay = *subject.process->replay;
  return fmt::format("{} ({})", FormatPlace(replay.sites()[lines.front().site], replay.process()),
                     FormatBytes(lines.front().at_peak_bytes));
}

// `torch_sites` are the lines at which PyTorch took memory from the driver.
std::vector<std::string> Advise(const Stats& stats, const std::set<SiteId>& torch_sites) {
  std::vector<std::string> advice;
  const std::string holder = TopLine(stats.subject, Layer::kInUse);
  const std::string reserver = TopLine(stats.subject, Layer::kDriver);
  const std::vector<LineTotals> reserved = (*stats.subject.account)[Layer::kDriver].Lines();
  const bool is_torchs = !reserved.empty() && torch_sites.contains(reserved.front().site);
  if (stats.fragmentation > kFragmented) {
    advice.push_back(
        "much of the cache lies between live blocks, most of all in the segments taken at " +
        reserver +
        (is_torchs ? ": set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"
                   : ": keep blocks that live long apart from those that come and go"));
  }
  if (stats.utilisation > kNearlyFull) {
    advice.push_back("the device is nearly full: shrink the batch, or what is made at " + holder);
  }
  if (stats.utilisation && stats.utilisation < kMostlyIdle) {
    advice.push_back(
        "the device has room for a larger batch, or another job; the most is held at " + holder);
  }
  if (stats.waste > kWasteful) {
    advice.push_back("the cache keeps much that is not in use, most of it taken at " + reserver +
                     (is_torchs ? ": call torch.cuda.empty_cache() after that"
                                : ": have the pool take less, or give some back") +
                     ", if others need the device");
  }
  return advice;
}

std::string FormatRatio(const char* name, const std::optional<double>& ratio) {
  return fmt::format("{} {}", name, ratio ? fmt::format("{:.2f}", *ratio) : "unknown");
}

}  // namespace

Stats::Stats(const Analysis& analysis, const std::optional<Moment>& moment)
    : subject(Subject(analysis, moment)),
      counters(!(*subject.account)[Layer::kFramework].used()),
      ratios_at(
          moment.value_or(Moment::Parse(subject.account->last_out_of_memory ? "oom" : "peak"))) {
  AllocatorStats then = counters;
  Until counting(moment.value_or(Moment()), *subject.process, subject.device, Layer::kInUse);
  Until comparing(ratios_at, *subject.process, subject.device, Layer::kInUse);
  std::set<SiteId> torch_sites;
  const Names& names = subject.process->replay->sites().names();
  ReplayAgain(analysis, *subject.process, [&](const Change& change) {
    const Block& block = change.block;
    if (block.In(Layer::kDriver) && names[block.library] == "PyTorch")
      torch_sites.insert(block.site);
    if (counting.Admits(change)) counters.OnChange(change);
    if (comparing.Admits(change)) then.OnChange(change);
  });
  const std::optional<DeviceSample>& sample = subject.account->footprint.fullest();
  if (sample && sample->capacity_bytes != 0) capacity = sample->capacity_bytes;
  const uint64_t allocated = then.allocated_bytes.all.current;
  const uint64_t reserved = then.reserved_bytes.all.current;
  if (counters.has_plain_segments)
    fragmentation = Ratio(then.inactive_split_bytes.all.current, reserved);
  utilisation = Ratio(allocated, capacity);
  reservation = Ratio(reserved, capacity);
  waste = Ratio(reserved - std::min(reserved, allocated), capacity);
  advice = Advise(*this, torch_sites);
}

// A block stays active after its free only if another stream still uses it, which is not seen.
std::vector<std::pair<const char*, const PoolCounters*>> Stats::Counters() const {
  std::vector<std::pair<const char*, const PoolCounters*>> known = {
      {"allocation", &counters.allocation},
      {"allocated_bytes", &counters.allocated_bytes},
      {"active", &counters.allocation},
      {"active_bytes", &counters.allocated_bytes},
      {"reserved_bytes", &counters.reserved_bytes}};
  if (counters.has_plain_segments) {
    known.insert(known.end(), {{"segment", &counters.segment},
                               {"inactive_split", &counters.inactive_split},
                               {"inactive_split_bytes", &counters.inactive_split_bytes}});
  }
  return known;
}

std::vector<std::pair<const char*, uint64_t>> Stats::Counts() const {
  std::vector<std::pair<const char*, uint64_t>> known;
  if (counters.has_plain_segments) {
    known = {{"num_device_alloc", counters.segment.all.allocated},
             {"num_device_free", counters.segment.all.freed},
             {"num_alloc_retries", counters.retries}};
  }
  known.emplace_back("num_ooms", counters.out_of_memory);
  return known;
}

std::string FormatStats(const Stats& stats, const Analysis& analysis) {
  std::vector<std::vector<std::string>> rows = {
      {"current", "peak", "allocated", "freed", "counter", "of"}};
  for (const auto& [name, pools] : stats.Counters()) {
    const std::string_view key = name;
    const auto figure = [bytes = key.ends_with("_bytes")](uint64_t value) {
      return bytes ? FormatBytes(value) : FormatCount(value);
    };
    for (const auto& [pool, counter] : pools->ByName()) {
      rows.push_back({figure(counter->current), figure(counter->peak), figure(counter->allocated),
                      figure(counter->freed), counter == &pools->all ? name : "", pool});
    }
  }
  std::string counts;
  for (const auto& [name, count] : stats.Counts())
    counts += fmt::format("  {} {}", name, FormatCount(count));
  std::string text = fmt::format(
      "{} ({})  capacity {}\n{}{}\n\n{}: {}, {}, {}, {}\n", stats.subject.device.Name(),
      ProcessLabel(*stats.subject.process),
      stats.capacity ? FormatBytes(*stats.capacity) : "unknown", FormatTable(rows, 4), counts,
      stats.ratios_at.Describe(), FormatRatio("fragmentation", stats.fragmentation),
      FormatRatio("utilisation", stats.utilisation), FormatRatio("reservation", stats.reservation),
      FormatRatio("waste", stats.waste));
  for (const std::string& advice : stats.advice) text += "advice: " + advice + '\n';
  return text + FormatNotes(analysis);
}

}  // namespace vramtrace

#include "views/moment.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <map>

#include "base/error.h"
#include "views/terminal.h"
#include "views/text.h"

namespace vramtrace {
namespace {

constexpr uint64_t kSecondUs = 1'000'000;
constexpr uint64_t kDayUs = 86400 * kSecondUs;

constexpr const char* kDigits = "0123456789.";

// Empty unless `number` is plain digits, perhaps with a point, and below `limit`.
std::optional<uint64_t> Microseconds(const std::string& number, double unit_seconds, double limit) {
  double value = 0;
  if (number.find_first_not_of(kDigits) != std::string::npos || !absl::SimpleAtod(number, &value) ||
      value >= limit) {
    return std::nullopt;
  }
  return static_cast<uint64_t>(std::llround(value * unit_seconds * kSecondUs));
}

std::optional<uint64_t> ParseDuration(const std::string& text) {
  const std::map<std::string, double> units = {{"", 1},   {"s", 1},    {"ms", 0.001},
                                               {"m", 60}, {"min", 60}, {"h", 3600}};
  const size_t digits = std::min(text.find_first_not_of(kDigits), text.size());
  const auto unit = units.find(std::string(absl::StripAsciiWhitespace(text.substr(digits))));
  if (unit == units.end()) return std::nullopt;
  return Microseconds(text.substr(0, digits), unit->second, 1e9);
}

std::optional<uint64_t> ParseTimeOfDay(const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, ':');
  if (parts.size() != 3) return std::nullopt;
  const std::optional<uint64_t> hours = Microseconds(parts[0], 3600, 24);
  const std::optional<uint64_t> minutes = Microseconds(parts[1], 60, 60);
  const std::optional<uint64_t> seconds = Microseconds(parts[2], 1, 60);
  if (!hours || !minutes || !seconds) return std::nullopt;
  return *hours + *minutes + *seconds;
}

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

// Microseconds since the process's start. Empty unless the moment is a time.
std::optional<uint64_t> TimeOf(const Moment& moment, const ProcessInfo& process) {
  if (moment.kind == Moment::kAfter) return moment.microseconds;
  if (moment.kind == Moment::kClock) return SinceStart(moment.microseconds, process);
  return std::nullopt;
}

uint64_t LengthOf(const ProcessAnalysis& process) {
  return std::max(process.outcome.alive_us, process.replay->latest_time_us());
}

std::string FormatClock(uint64_t unix_us) {
  return fmt::format("{}.{:03}", FormatTime(static_cast<int64_t>(unix_us), "%T"),
                     unix_us % kSecondUs / 1000);
}

class Repeater : public LedgerObserver {
 public:
  Repeater(const ProcessAnalysis& process, const std::function<void(const Change&)>& observe,
           const std::function<void(const Mark&)>& on_mark)
      : left_(process.watch->changes()),
        marks_left_(on_mark ? process.watch->marks() : 0),
        sites_(process.replay->sites().all().size()),
        failed_frees_(process.replay->ledger().failed_frees()),
        observe_(observe),
        on_mark_(on_mark) {}

  void OnChange(const Change& change) override {
    // Were a binary rebuilt in between, lines could be numbered otherwise.
    if (left_ == 0 || std::max(change.site, change.block.site) >= sites_) return;
    --left_;
    Change told = change;
    if (change.kind == Change::kRemoved && change.reason == Change::kCall) {
      const auto failed = failed_frees_.find(KeyOfFreed(change.block));
      if (failed != failed_frees_.end() && failed->second-- > 0) told.reason = Change::kFailedFree;
    }
    observe_(told);
  }

  void OnMark(const Mark& mark) override {
    if (marks_left_ == 0 || mark.site >= sites_) return;
    --marks_left_;
    on_mark_(mark);
  }

 private:
  uint64_t left_;
  uint64_t marks_left_;
  size_t sites_;
  FailedFrees failed_frees_;  // Those that are still to come.
  const std::function<void(const Change&)>& observe_;
  const std::function<void(const Mark&)>& on_mark_;
};

// "epoch", or "epoch#3". "mark:" goes before a name that would read as something else.
MarkName ParseMarkName(std::string_view text) {
  constexpr std::string_view kPrefix = "mark:";
  if (text.starts_with(kPrefix)) text.remove_prefix(kPrefix.size());
  const size_t sign = text.rfind('#');
  uint64_t occurrence = 0;
  if (sign != std::string_view::npos &&
      absl::SimpleAtoi(std::string(text.substr(sign + 1)), &occurrence) && occurrence > 0) {
    return {std::string(text.substr(0, sign)), occurrence};
  }
  return {std::string(text)};
}

}  // namespace

Moment Moment::Parse(const std::string& text) {
  const std::string plain = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  const std::map<std::string, Kind> named = {{"end", kEnd}, {"peak", kPeak}, {"oom", kOutOfMemory}};
  if (named.contains(plain)) return {named.at(plain), 0, plain};

  if (const std::optional<uint64_t> time = ParseDuration(plain)) return {kAfter, *time, plain};
  if (const std::optional<uint64_t> time = ParseTimeOfDay(plain)) return {kClock, *time, plain};
  if (plain.empty()) throw Error("--at is empty, but must be {}", kMomentForms);
  return {kEnd, 0, text, ParseMarkName(text)};
}

std::string Moment::Describe() const {
  if (mark) return fmt::format("at '{}'", Printable(text));
  if (kind == kOutOfMemory) return "when it ran out";
  if (kind == kAfter) return "after " + text;
  return (kind == kClock ? "at " : "at the ") + text;
}

void KeepThoseRunningAt(Analysis& analysis, const Moment& moment) {
  if (analysis.processes.empty()) return;
  uint64_t first = UINT64_MAX;
  uint64_t last = 0;
  uint64_t longest = 0;
  std::erase_if(analysis.processes, [&](const ProcessAnalysis& process) {
    const std::optional<uint64_t> time = TimeOf(moment, process.info());
    if (!time || process.info().pid == 0) return time.has_value();
    const auto start = static_cast<uint64_t>(process.info().start_unix_us);
    first = std::min(first, start);
    last = std::max(last, start + LengthOf(process));
    longest = std::max(longest, LengthOf(process));
    // The log cuts times to the millisecond, and a time of day stands for the whole of one.
    return *time > LengthOf(process) + (moment.kind == Moment::kClock ? 999 : 0);
  });
  if (!analysis.processes.empty()) return;
  if (first > last) throw Error("--at {}: the run has recorded nothing", moment.text);
  throw Error("--at {} is outside the run, which spans 0s to {}.{:03}s, or {} to {}", moment.text,
              longest / kSecondUs, longest % kSecondUs / 1000, FormatClock(first),
              FormatClock(last));
}

void ReplayAgain(const Analysis& analysis, const ProcessAnalysis& process,
                 LedgerObserver& observer) {
  Symbolizer symbolizer;
  Replay replay(analysis.selection.user_code);
  replay.set_observer(&observer);
  ProgressLine progress({process.trace});
  ReadAgain(process, symbolizer, replay, progress.Callback());
}

void ReplayAgain(const Analysis& analysis, const ProcessAnalysis& process,
                 const std::function<void(const Change&)>& observe,
                 const std::function<void(const Mark&)>& on_mark) {
  Repeater repeater(process, observe, on_mark);
  ReplayAgain(analysis, process, repeater);
}

Until::Until(const Moment& moment, const ProcessAnalysis& process, Device device, Layer layer)
    : kind_(moment.kind),
      device_(device),
      layer_(layer),
      at_end_(process.replay->ledger().accounts().at(device)),
      deadline_us_(TimeOf(moment, process.info()).value_or(UINT64_MAX)) {}

bool Until::Admits(const Change& change) {
  if (reached_ || change.block.device != device_) return false;
  if (change.event.time_us > deadline_us_) {
    reached_ = true;
    time_us_ = deadline_us_;
    return false;
  }
  time_us_ = change.event.time_us;
  if (kind_ == Moment::kPeak) {
    reached_ = change.account[layer_].totals().live_bytes == at_end_[layer_].totals().peak_bytes;
  } else if (kind_ == Moment::kOutOfMemory && change.kind == Change::kFailed) {
    const std::optional<Failure>& last = at_end_.last_out_of_memory;
    reached_ = last && change.account.out_of_memory == at_end_.out_of_memory &&
               change.block.born_us == last->request.born_us;
    sample_ = change.account.footprint.latest();
  }
  return true;
}

}  // namespace vramtrace

#include "views/budget.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "host/settings.h"
#include "views/diff.h"
#include "views/notes.h"
#include "views/peaks.h"
#include "views/text.h"

namespace vramtrace {
namespace {

// A pool ends its idle workers by a signal, and they have no part in a GPU's peak.
bool IsWhole(const Analysis& run) {
  return std::all_of(run.processes.begin(), run.processes.end(),
                     [](const ProcessAnalysis& process) {
                       return process.outcome.complete() ||
                              (process.is_helper && process.outcome.state == Outcome::kKilled);
                     });
}

std::optional<std::string> Unfitness(const Analysis& run) {
  const std::string name = Printable(run.name.native());
  constexpr const char* kSo = ", so its peak may have been higher";
  if (!Heaviest(run)) return name + " has no allocations, so it proves nothing";
  if (!IsWhole(run)) return name + " is incomplete" + kSo;
  if (run.failure) return name + ' ' + FormatRunFailure(*run.failure) + kSo;
  return std::nullopt;
}

}  // namespace

std::optional<uint64_t> ParseBytes(std::string text) {
  if (const uint64_t bytes = protocol::ParseSize(text.c_str())) return bytes;
  // ParseSize gives 0 for nonsense too.
  const size_t zeros = text.find_first_not_of("0.");
  const bool is_zero =
      text.starts_with('0') && protocol::ParseSize(text.replace(0, zeros, "1").c_str()) != 0;
  return is_zero ? std::optional<uint64_t>(0) : std::nullopt;
}

Budget Budget::Parse(const std::string& text, bool takes_share) {
  Budget budget{std::string(absl::StripAsciiWhitespace(text)), 0, {}};
  absl::string_view number = absl::StripPrefix(budget.text, "+");
  if (double percent = 0; takes_share && absl::ConsumeSuffix(&number, "%") &&
                          absl::SimpleAtod(number, &percent) && std::isfinite(percent) &&
                          percent >= 0) {
    budget.percent = percent;
    return budget;
  }
  if (const std::optional<uint64_t> bytes =
          ParseBytes(std::string(absl::StripPrefix(budget.text, "+")))) {
    budget.bytes = *bytes;
    return budget;
  }
  throw Error("--fail-over is '{}', which is not {}", text,
              takes_share ? "a share such as 5% or a size such as 100MiB" : "a size such as 8GiB");
}

std::optional<std::string> Budget::Check(const Analysis& run) const {
  const std::vector<DevicePeak> peaks = DevicePeaks(run);
  if (peaks.empty() || peaks.front().bytes <= bytes) return Unfitness(run);
  return fmt::format("the peak of {} is over {} on {}", FormatBytes(peaks.front().bytes),
                     Printable(text), peaks.front().device.Name());
}

std::optional<std::string> Budget::Check(const Analysis& before, const Analysis& after) const {
  if (AreOneRun(before, after)) {
    return fmt::format("{} and {} are the same run, so nothing was compared",
                       Printable(before.name.native()), Printable(after.name.native()));
  }
  for (const Analysis* run : {&before, &after}) {
    if (std::optional<std::string> why = Unfitness(*run)) return why;
  }
  const std::vector<DevicePeak> earlier = DevicePeaks(before);
  for (const PeakChange& change : ComparePeaks(before, after)) {
    // How much is pinned at once depends on a data loader's timing, by more than a few percent.
    const bool varies = change.device.kind == DeviceKind::kPinned && !earlier.empty();
    const uint64_t base = varies ? earlier.front().bytes : change.before;
    const bool over =
        percent ? 100 * static_cast<double>(change.growth()) > *percent * static_cast<double>(base)
                : change.growth() > bytes;
    if (!over) continue;
    return fmt::format("the peak grew by {} on {}, which is over {}", FormatBytes(change.growth()),
                       change.device.Name(), Printable(text));
  }
  return std::nullopt;
}

}  // namespace vramtrace

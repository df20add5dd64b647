#include "format/diff.h"

#include <fmt/format.h>

#include <optional>
#include <utility>

#include "format/names.h"
#include "format/notes.h"
#include "format/text.h"

namespace vramtrace {

std::string FormatDifference(uint64_t before, uint64_t after) {
  return before == after ? "same" : FormatChange(static_cast<int64_t>(after - before));
}

std::string FormatPeaks(const std::string& device, uint64_t before, uint64_t after) {
  std::string change = FormatDifference(before, after);
  if (before != 0 && before != after) {
    change += fmt::format(", {:+.1f}%",
                          100 * (static_cast<double>(after) / static_cast<double>(before) - 1));
  }
  return fmt::format("{}  peak {} -> {} ({})", device, FormatBytes(before), FormatBytes(after),
                     change);
}

std::string FormatLargest(const DiffRow::Side& side, GroupBy by) {
  return by == GroupBy::kShape || by == GroupBy::kCategory ? "" : FormatShape(side.largest);
}

std::vector<std::string> ComparisonNotes(const Diff& diff) {
  if (diff.is_one_run) return {"these two are the same run"};
  std::vector<std::string> notes;
  for (const auto& [name, run] :
       {std::pair("earlier", diff.run_before), std::pair("later", diff.run_after)}) {
    if (const std::optional<RunFailure>& failure = run->failure)
      notes.push_back(fmt::format("the {} run {}", name, FormatRunFailure(*failure)));
  }
  if (const std::optional<PeakChange>& reserved = diff.reserved_growth) {
    notes.push_back(fmt::format(
        "reserved memory grew: {}; --layer driver compares its lines",
        FormatPeaks(reserved->device.Name(), reserved->reserved_before, reserved->reserved_after)));
  }
  if (const std::optional<PeakChange>& other = diff.other_growth) {
    notes.push_back(fmt::format("{}; --device {} compares its lines",
                                FormatPeaks(other->device.Name(), other->before, other->after),
                                other->device.Name()));
  }
  return notes;
}

std::vector<std::string> DiffNotes(const Diff& diff) {
  std::vector<std::string> notes = ComparisonNotes(diff);
  for (const std::string& note : Notes(*diff.run_before)) notes.push_back("before: " + note);
  for (const std::string& note : Notes(*diff.run_after)) notes.push_back("after: " + note);
  return notes;
}

}  // namespace vramtrace

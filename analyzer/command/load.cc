#include "command/load.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <filesystem>
#include <set>

#include "analysis/process_device.h"
#include "base/error.h"
#include "format/moment.h"
#include "format/terminal.h"
#include "format/text.h"

namespace vramtrace {
namespace {

Error NothingSelected(const Analysis& analysis) {
  std::set<std::string> devices;
  for (const Device device : analysis.contents.devices) devices.insert(device.Name());
  return Error("nothing in {} matches: it has the devices [{}], the ranks [{}] and the pids [{}]",
               analysis.folder.native(), fmt::join(devices, ", "),
               FormatRanges(analysis.contents.ranks), FormatRanges(analysis.contents.pids));
}

Error MarkNotReached(const RunContents& contents, const MarkName& wanted) {
  if (contents.times_at_mark > 0)
    return Error("--at asks for '{}' number {}, but the last is number {}", wanted.name,
                 wanted.occurrence, contents.times_at_mark);
  return Error("--at is '{}', but must be {}; {}", wanted.name, kMomentForms,
               contents.other_marks.empty() ? "this run has no marks"
                                            : fmt::format("this run's marks include: {}",
                                                          fmt::join(contents.other_marks, ", ")));
}

Error OutsideRun(const Moment& moment, const RunExtent& run) {
  if (run.is_empty()) return Error("--at {}: the run has recorded nothing", moment.typed);
  const uint64_t milliseconds = run.longest_us / 1000;
  return Error("--at {} is outside the run, which spans 0s to {}.{:03}s, or {} to {}", moment.typed,
               milliseconds / 1000, milliseconds % 1000, FormatTimeOfDay(run.first_unix_us),
               FormatTimeOfDay(run.last_unix_us));
}

}  // namespace

Run FindNamedRun(const std::string& path) {
  if (path.empty()) return FindRun(FolderOfRuns());
  Run run = FindRun(path);
  // An empty trace that has rings is one that no collector has written to yet.
  if (run.is_one_trace && std::filesystem::is_empty(path) && !HasRings(path)) {
    throw Error("{} is not a vramtrace trace: it is empty", path);
  }
  return run;
}

Analysis Load(const Run& run, const Selection& selection, const std::optional<Moment>& moment) {
  Analysis analysis = Analyze(run, selection, ShowProgress);
  if (analysis.mismatch == Analysis::kNothingSelected) throw NothingSelected(analysis);
  if (analysis.mismatch == Analysis::kMarkNotReached)
    throw MarkNotReached(analysis.contents, selection.until.value_or(MarkName{}));
  if (!moment) return analysis;
  if (const std::optional<RunExtent> extent = KeepThoseRunningAt(analysis, *moment))
    throw OutsideRun(*moment, *extent);
  return analysis;
}

void RequireMoment(const Analysis& analysis, const Moment& moment) {
  if (moment.kind == Moment::kOutOfMemory && !FirstOutOfMemory(analysis))
    throw Error("--at oom: nothing in {} ran out of memory", analysis.folder.native());
}

}  // namespace vramtrace

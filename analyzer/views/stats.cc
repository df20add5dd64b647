#include "views/stats.h"

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "command/output.h"
#include "command/view_options.h"
#include "format/names.h"
#include "format/notes.h"
#include "format/stats.h"

namespace vramtrace {

int StatsCommand(CommandLine& line) {
  ViewOptions options(line, {.layer = false, .at = ViewTakes::kAnyMoment});
  if (!options.Parse()) return 0;
  const Analysis analysis = options.Load();
  const std::optional<ProcessDevice> heaviest = Heaviest(analysis);
  if (!heaviest) {
    const std::vector<std::string> notes = Notes(analysis);
    throw Error("{} has no figures: {}", analysis.folder.native(),
                notes.empty() ? "it is empty" : notes.front());
  }
  if (options.moment && options.moment->kind == Moment::kOutOfMemory &&
      !heaviest->account->last_out_of_memory) {
    throw Error("--at oom: {} of {} never ran out of memory", heaviest->device.Name(),
                ProcessLabel(*heaviest->process));
  }
  const Stats stats = FindStats(analysis, *heaviest, options.moment);
  Output output;
  return output.Finish(options.json ? StatsJson(stats, analysis)
                                    : FormatStats(stats, analysis, output.style()));
}

}  // namespace vramtrace

#include "views/log.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "command/output.h"
#include "command/view_options.h"
#include "format/text.h"
#include "log/log_files.h"

namespace vramtrace {

int LogCommand(CommandLine& line) {
  ViewOptions options(line, {.json = false});
  LogOptions log;
  bool unfolded = false;
  std::optional<std::string> min_size;
  line.AddFlag("--no-fold", unfolded, "Print every iteration of a loop");
  line.AddFlag("--marks", log.between_marks, "Net the changes between marks, not by line");
  line.AddText("--min-size", "SIZE", min_size, "Leave out the rows of smaller blocks");
  if (!options.Parse()) return 0;
  log.fold = !unfolded;
  if (min_size) {
    const std::optional<uint64_t> bytes = ParseBytes(*min_size);
    if (!bytes) throw Error("--min-size is '{}', which is not a size such as 1KiB", *min_size);
    log.min_bytes = *bytes;
  }

  const Analysis analysis = options.Load();
  Output output;
  PrintLogs(analysis, log, [&output](std::string_view text) { output.Write(text); });
  return output.FinishWithNotes(analysis);
}

}  // namespace vramtrace

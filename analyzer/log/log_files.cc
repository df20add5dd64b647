#include "log/log_files.h"

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "analysis/second_pass.h"
#include "format/text.h"

namespace vramtrace {

std::string LogFileName(const Path& trace, const ProcessInfo& process, Device device) {
  std::string name = device.Name();
  std::erase_if(name, [](char c) { return c == ':' || c == '?'; });
  return fmt::format("{}-{}-{}{}", FormatTime(process.start_unix_us, "%Y-%m-%d_%H-%M-%S"),
                     trace.stem().native(), name, kLogSuffix);
}

void PrintLogs(const Analysis& analysis, LogOptions options, const DeviceLog::Output& output) {
  const Selection& selection = analysis.selection;
  options.layer = selection.layer;
  std::vector<std::pair<const ProcessAnalysis*, Device>> logs;
  for (const ProcessAnalysis& process : analysis.processes) {
    for (const auto& [device, account] : process.accounts) {
      const bool imports = selection.layer == Layer::kInUse && (*account)[Layer::kImported].used();
      if (!process.is_helper && ((*account)[selection.layer].used() || imports)) {
        logs.emplace_back(&process, device);
      }
    }
  }
  // One pass for each log, so that none has to be kept in memory.
  for (const auto& [process, device] : logs) {
    if (logs.size() > 1) {
      output(fmt::format("==> {} <==\n",
                         Printable(LogFileName(process->trace, process->info(), device))));
    }
    SecondPass pass(analysis, *process);
    DeviceLog log(pass.replay(), device, options, output);
    if (pass.start()) {
      process->is_answered_in_part = true;
      log.GoOnAfterGap();
    }
    pass.Run([&log](const Change& change) { log.OnChange(change); },
             [&log](const Mark& mark) { log.OnMark(mark); });
    log.Flush();
  }
}

}  // namespace vramtrace

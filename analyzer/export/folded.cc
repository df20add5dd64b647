// One line for each stack of the live blocks, as flamegraph.pl and speedscope read them.
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "export/export.h"
#include "views/live.h"
#include "views/text.h"
#include "views/whole_stack.h"

namespace vramtrace {
namespace {

std::string FrameLabel(const WholeFrame& frame, const ProcessInfo& process) {
  std::string label = frame.Name();
  if (frame.has_line()) label += fmt::format(" ({})", FormatPlace({frame, ""}, process));
  std::replace(label.begin(), label.end(), ';', ',');
  return label;
}

}  // namespace

void ExportFolded(const ExportJob& job) {
  const Selection& selection = job.analysis.selection;
  const Moment moment = job.moment.value_or(Moment());
  bool is_empty = true;
  for (const Snapshot& snapshot : TakeSnapshots(job.analysis, moment, false)) {
    const Replay& replay = *snapshot.process->replay;
    std::map<std::string, uint64_t> lines;
    for (const auto& [id, sum] : SumByStack(snapshot.blocks, selection.layer)) {
      const std::vector<WholeFrame> stack =
          WholeStack(sum.example, replay.catalog(), selection.user_code);
      std::string line = RootName(*snapshot.process, snapshot.device);
      for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
        line += ';' + FrameLabel(*frame, replay.process());
      }
      lines[line] += sum.bytes;
    }
    for (const auto& [line, bytes] : lines) job.write(fmt::format("{} {}\n", line, bytes));
    is_empty = is_empty && lines.empty();
  }
  if (is_empty && !job.moment) spdlog::warn("no block is alive at the end; try --at peak");
}

}  // namespace vramtrace

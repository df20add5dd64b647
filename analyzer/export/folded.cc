// One line for each stack of the live blocks, as flamegraph.pl and speedscope read them.
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "export/formats.h"
#include "format/groups.h"
#include "format/names.h"

namespace vramtrace {
namespace {

std::string FrameLabel(const WholeFrame& frame, const ProcessInfo& process) {
  std::string label = FrameName(frame);
  if (frame.has_line()) label += fmt::format(" ({})", FormatPlace(frame, process));
  std::replace(label.begin(), label.end(), ';', ',');
  return label;
}

}  // namespace

void ExportFolded(const ExportJob& job) {
  const Selection& selection = job.analysis.selection;
  const Moment moment = job.moment.value_or(Moment());
  bool is_empty = true;
  for (const Snapshot& snapshot : TakeSnapshots(job.analysis, moment, Helpers::kLeaveOut)) {
    const Replay& replay = snapshot.replay();
    std::map<std::string, uint64_t> lines;
    for (const auto& [id, sum] : SumByIds(snapshot.blocks, selection.layer, job.frames_by())) {
      const std::vector<WholeFrame> stack =
          GroupFrames(sum.example, replay, selection.user_code, job.frames_by());
      std::string line = DeviceLabel(*snapshot.process, snapshot.device);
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

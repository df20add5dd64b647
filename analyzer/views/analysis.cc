#include "views/analysis.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/error.h"

namespace vramtrace {
namespace {

void Select(Analysis& analysis) {
  const Selection& selection = analysis.selection;
  std::set<std::string> devices;
  std::set<int32_t> ranks;
  std::set<int32_t> pids;
  for (ProcessAnalysis& process : analysis.processes) {
    pids.insert(process.info().pid);
    const bool first_of_rank = ranks.insert(process.info().rank).second;
    process.is_helper = !first_of_rank && !process.used_gpu() && !selection.pid;
    for (const auto& [device, account] : process.replay->ledger().accounts()) {
      devices.insert(device.Name());
      if (selection.device.value_or(device) == device)
        process.accounts.emplace_back(device, &account);
    }
  }
  std::erase_if(analysis.processes, [&selection](const ProcessAnalysis& process) {
    return (selection.pid && selection.pid != process.info().pid) ||
           (selection.rank && selection.rank != process.info().rank) ||
           (selection.device && process.accounts.empty());
  });
  if (!analysis.processes.empty() || pids.empty()) return;
  ranks.erase(-1);
  throw Error("nothing in {} matches: it has the devices [{}], the ranks [{}] and the pids [{}]",
              analysis.folder.native(), fmt::join(devices, ", "), fmt::join(ranks, ", "),
              fmt::join(pids, ", "));
}

}  // namespace

bool ProcessAnalysis::used_gpu() const {
  const auto& all = replay->ledger().accounts();
  return !all.empty() && all.begin()->first.kind != DeviceKind::kCpu;
}

Analysis Analyze(const Run& run, const Selection& selection) {
  Analysis analysis{run.folder, selection, {}};
  Symbolizer symbolizer;
  for (const Path& trace : run.traces) {
    ProcessAnalysis& process = analysis.processes.emplace_back();
    process.trace = trace;
    process.replay = std::make_unique<Replay>(selection.user_code);
    process.outcome = ReadProcess(trace, symbolizer, *process.replay);
  }
  // A trace that was cut before its first record goes last.
  const auto order = [](const ProcessAnalysis& process) {
    return std::tuple(process.info().pid == 0, process.info().rank, process.info().start_unix_us);
  };
  std::sort(analysis.processes.begin(), analysis.processes.end(),
            [&order](const auto& a, const auto& b) { return order(a) < order(b); });
  Select(analysis);
  return analysis;
}

std::string ProcessLabel(const ProcessAnalysis& process) {
  const ProcessInfo& info = process.info();
  if (info.pid == 0) return process.trace.filename();
  if (info.rank < 0) return fmt::format("pid {}", info.pid);
  return fmt::format("rank {}, pid {}", info.rank, info.pid);
}

}  // namespace vramtrace

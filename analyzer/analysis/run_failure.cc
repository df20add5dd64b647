#include "analysis/run_failure.h"

#include <map>
#include <tuple>

#include "analysis/analysis.h"

namespace vramtrace {
namespace {

// A rank's leader is its process whose program began first. A forked worker has its parent's time.
std::map<int32_t, const ProcessInfo*> FindLeaders(const std::vector<ProcessAnalysis>& processes) {
  std::map<int32_t, const ProcessInfo*> leaders;
  const auto age = [](const ProcessInfo& info) {
    return std::tuple(info.loaded_unix_us, info.forked_from != 0, info.pid);
  };
  for (const ProcessAnalysis& process : processes) {
    if (process.info().pid == 0) continue;
    const ProcessInfo*& leader = leaders[process.info().rank];
    if (leader == nullptr || age(process.info()) < age(*leader)) leader = &process.info();
  }
  return leaders;
}

}  // namespace

std::optional<RunFailure> FindFailure(const Run& run,
                                      const std::vector<ProcessAnalysis>& processes) {
  for (const ProcessAnalysis& process : processes) {
    for (const auto& [device, account] : process.replay->ledger().accounts()) {
      if (process.HasFailedOn(account)) return RunFailure{device};
    }
  }
  const std::vector<int> statuses = ExitStatuses(run.folder);
  std::map<int32_t, const ProcessInfo*> leaders = FindLeaders(processes);
  // Without the command's own status, as in a copied trace, the first process stands for it.
  if (!statuses.empty() && !run.is_one_trace) leaders.erase(-1);
  for (const ProcessAnalysis& process : processes) {
    const ProcessInfo& info = process.info();
    const auto leader = leaders.find(info.rank);
    // After an exec, the leader goes on in another trace.
    const bool leads = leader != leaders.end() && leader->second->pid == info.pid &&
                       leader->second->host == info.host;
    const int status = process.outcome.exit_status.value_or(0);
    if (leads && status != 0) return RunFailure{std::nullopt, status, info.rank};
  }
  for (const int status : statuses) {
    if (status != 0) return RunFailure{std::nullopt, status};
  }
  return std::nullopt;
}

}  // namespace vramtrace

#include "views/analysis.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <set>
#include <thread>
#include <tuple>

#include "base/error.h"
#include "host/run_folder.h"
#include "run/helpers.h"
#include "trace/reader.h"
#include "views/head_start.h"
#include "views/regions.h"
#include "views/terminal.h"
#include "views/text.h"

namespace vramtrace {
namespace {

// Each has its own copy of the debug files that it needs.
constexpr unsigned kMostThreads = 32;
constexpr size_t kLongestRankList = 24;

// "0-2, 7".
std::string FormatRanges(const std::set<int32_t>& numbers) {
  std::vector<std::string> ranges;
  for (auto number = numbers.begin(); number != numbers.end();) {
    const int32_t first = *number;
    int32_t last = first;
    for (++number; number != numbers.end() && *number - 1 == last; ++number) ++last;
    ranges.push_back(std::to_string(first));
    if (last > first) ranges.back() += fmt::format("{}{}", last - first > 1 ? "-" : ", ", last);
  }
  return fmt::format("{}", fmt::join(ranges, ", "));
}

// The names tell a rank's traces without reading the others.
std::vector<Path> TracesToRead(const Run& run, const Selection& selection) {
  if (!selection.rank) return run.traces;
  const std::string prefix = fmt::format("{}{}-", protocol::kRankPrefix, *selection.rank);
  std::vector<Path> traces = run.traces;
  std::erase_if(traces, [&prefix](const Path& trace) {
    return !trace.filename().native().starts_with(prefix);
  });
  return traces.empty() ? run.traces : traces;
}

// One bad file must not hide the other processes, nor what was read before it.
void Read(ProcessAnalysis& process, const Selection& selection, Symbolizer& symbolizer,
          ProgressLine& progress) {
  process = ProcessAnalysis::Unread(process.trace, selection);
  try {
    process.outcome = ReadProcess(process.trace, symbolizer, *process.replay, progress.Callback());
  } catch (const UnsupportedFormat&) {
    throw;
  } catch (const Error& error) {
    process.outcome.state = Outcome::kDamaged;
    process.failure = error.what();
  }
}

void ReadInParallel(const std::vector<Path>& traces, HeadStart* head_start, Analysis& analysis) {
  std::vector<ProcessAnalysis>& processes = analysis.processes;
  for (const Path& trace : traces) processes.emplace_back().trace = trace;
  ProgressLine progress(traces);
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    Symbolizer symbolizer;
    for (size_t i = next++; i < processes.size(); i = next++) {
      if (head_start != nullptr && head_start->Finish(processes[i], progress.Callback())) continue;
      Read(processes[i], analysis.selection, symbolizer, progress);
    }
  };
  const size_t threads = std::min<size_t>(
      std::min(std::thread::hardware_concurrency(), kMostThreads), processes.size());
  std::vector<std::future<void>> others;
  // Where no thread can be had, this policy does the work in get().
  while (others.size() + 1 < threads) others.push_back(std::async(work));
  work();
  for (std::future<void>& other : others) other.get();
}

void Select(Analysis& analysis) {
  const Selection& selection = analysis.selection;
  std::set<std::string> devices;
  std::set<int32_t> ranks;
  std::set<int32_t> pids;
  HelperFinder helpers;
  for (ProcessAnalysis& process : analysis.processes) {
    pids.insert(process.info().pid);
    ranks.insert(process.info().rank);
    process.is_helper =
        helpers.IsHelperUnlessItUsesGpu(process.info()) && !process.used_gpu() && !selection.pid;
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
              analysis.folder.native(), fmt::join(devices, ", "), FormatRanges(ranks),
              FormatRanges(pids));
}

}  // namespace

ProcessAnalysis ProcessAnalysis::Unread(const Path& trace, const Selection& selection) {
  ProcessAnalysis process;
  process.trace = trace;
  process.replay = std::make_unique<Replay>(selection.user_code);
  if (selection.until) process.replay->StopAt(*selection.until);
  process.watch = std::make_unique<Watch>(&process.replay->ledger());
  process.replay->set_observer(process.watch.get());
  return process;
}

bool ProcessAnalysis::used_gpu() const {
  const auto& all = replay->ledger().accounts();
  return !all.empty() && all.begin()->first.kind != DeviceKind::kCpu;
}

Analysis Analyze(const Run& run, const Selection& selection, HeadStart* head_start) {
  Analysis analysis{run.folder, selection, {}};
  ReadInParallel(TracesToRead(run, selection), head_start, analysis);
  const auto is_unreadable = [](const ProcessAnalysis& process) {
    return !process.failure.empty() && process.info().pid == 0;
  };
  const std::vector<ProcessAnalysis>& all = analysis.processes;
  if (!all.empty() && std::all_of(all.begin(), all.end(), is_unreadable)) {
    throw Error("{}", all.front().failure);
  }
  // A trace that was cut before its first record goes last.
  const auto order = [](const ProcessAnalysis& process) {
    return std::tuple(process.info().pid == 0, process.info().rank, process.info().start_unix_us);
  };
  std::stable_sort(analysis.processes.begin(), analysis.processes.end(),
                   [&order](const auto& a, const auto& b) { return order(a) < order(b); });
  analysis.name = run.name();
  analysis.failure = FindFailure(run, analysis.processes);
  Select(analysis);
  KeepThoseAtMark(analysis);
  for (const ProcessAnalysis& process : analysis.processes) {
    analysis.complete = analysis.complete && process.outcome.complete();
    analysis.lost_events += process.outcome.lost_events;
  }
  return analysis;
}

void ReadAgain(const ProcessAnalysis& process, Symbolizer& symbolizer, Replay& replay,
               const std::function<void(uint64_t)>& on_bytes_read) {
  if (const auto& search = process.replay->search()) replay.StopAt(search->wanted());
  try {
    ReadProcess(process.trace, symbolizer, replay, on_bytes_read);
  } catch (const Error&) {
    if (process.failure.empty()) throw;
  }
}

std::string ProcessLabel(const ProcessAnalysis& process) {
  const ProcessInfo& info = process.info();
  if (info.pid == 0) return Printable(process.trace.filename().native());
  if (info.rank < 0) return fmt::format("pid {}", info.pid);
  return fmt::format("rank {}, pid {}", info.rank, info.pid);
}

std::string GroupLabel(const std::vector<const ProcessAnalysis*>& processes) {
  std::set<int32_t> ranks;
  for (const ProcessAnalysis* process : processes) {
    if (process->info().rank >= 0 && !process->is_helper) ranks.insert(process->info().rank);
  }
  if (ranks.size() < processes.size()) return FormatCount(processes.size()) + " processes";
  const std::string list = FormatRanges(ranks);
  return list.size() <= kLongestRankList ? "ranks " + list : FormatCount(ranks.size(), "rank");
}

}  // namespace vramtrace

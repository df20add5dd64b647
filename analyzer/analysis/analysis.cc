#include "analysis/analysis.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <thread>
#include <tuple>

#include "analysis/resume.h"
#include "base/error.h"
#include "host/run_folder.h"
#include "run/helpers.h"
#include "trace/reader.h"

namespace vramtrace {
namespace {

// Each thread has its own copy of the debug files that it needs.
constexpr unsigned kMostThreads = 32;

// A trace whose file name has another rank need not be read. One with none may have got it late.
std::vector<Path> TracesToRead(const Run& run, const Selection& selection) {
  if (!selection.rank) return run.traces;
  const std::string prefix = protocol::kRankPrefix + std::to_string(*selection.rank) + '-';
  const auto starts_with = [](const Path& trace, std::string_view start) {
    return trace.filename().native().starts_with(start);
  };
  std::vector<Path> traces = run.traces;
  if (std::none_of(traces.begin(), traces.end(),
                   [&](const Path& trace) { return starts_with(trace, prefix); }))
    return traces;
  std::erase_if(traces, [&](const Path& trace) {
    return starts_with(trace, protocol::kRankPrefix) && !starts_with(trace, prefix);
  });
  return traces;
}

void Read(ProcessAnalysis& process, const Selection& selection, Symbolizer& symbolizer,
          const ProcessReader::OnBytesRead& progress) {
  process = ProcessAnalysis::Unread(process.trace, selection);
  ProcessReader reader(process.trace, symbolizer, *process.replay);
  const std::optional<Checkpoint> start = Resume(reader, process);
  if (start && progress) progress(reader.trace().valid_bytes());
  const std::optional<MarkSearch>& search = process.replay->search();
  if (search && !reader.trace().index().checkpoints.empty()) {
    if (start && search->found()) throw MomentGone("that mark", process.info(), *start);
    while (!search->found() && reader.ReadChunk(progress)) {
    }
    if (search->found()) {
      ProcessAnalysis whole =
          ProcessAnalysis::Unread(process.trace, {.user_code = selection.user_code});
      ProcessReader rest(process.trace, symbolizer, *whole.replay);
      Resume(rest, whole);
      process.outcome = rest.ReadAll();
      process.replay->SkipToEndOf(*whole.replay);
      return;
    }
  }
  process.outcome = reader.ReadAll(progress);
}

// One bad file must not hide the other processes, nor what was read before it.
void TryToRead(ProcessAnalysis& process, const Selection& selection, Symbolizer& symbolizer,
               const ProcessReader::OnBytesRead& progress) {
  try {
    Read(process, selection, symbolizer, progress);
  } catch (const UnsupportedFormat&) {
    throw;
  } catch (const MomentGone&) {
    if (selection.Includes(process.info())) throw;
  } catch (const Error& error) {
    process.outcome.state = Outcome::kDamaged;
    process.failure = error.what();
  }
}

void ReadInParallel(const std::vector<Path>& traces, Analysis& analysis) {
  std::vector<ProcessAnalysis>& processes = analysis.processes;
  for (const Path& trace : traces) processes.emplace_back().trace = trace;
  const ProcessReader::OnBytesRead progress =
      analysis.progress ? analysis.progress(traces) : nullptr;
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    Symbolizer symbolizer;
    for (size_t i = next++; i < processes.size(); i = next++) {
      TryToRead(processes[i], analysis.selection, symbolizer, progress);
    }
  };
  const size_t threads = std::min<size_t>(
      std::min(std::thread::hardware_concurrency(), kMostThreads), processes.size());
  std::vector<std::future<void>> others;
  // If no thread can be started, std::async's default policy does the work in get().
  while (others.size() + 1 < threads) others.push_back(std::async(work));
  work();
  for (std::future<void>& other : others) other.get();
}

void Select(Analysis& analysis) {
  const Selection& selection = analysis.selection;
  RunContents& contents = analysis.contents;
  HelperFinder helpers;
  for (ProcessAnalysis& process : analysis.processes) {
    contents.pids.insert(process.info().pid);
    if (process.info().rank >= 0) contents.ranks.insert(process.info().rank);
    process.is_helper =
        helpers.IsHelperUnlessItUsesGpu(process.info()) && !process.used_gpu() && !selection.pid;
    for (const auto& [device, account] : process.replay->ledger().accounts())
      contents.devices.insert(device);
    process.SelectAccounts(selection);
  }
  std::erase_if(analysis.processes, [&selection](const ProcessAnalysis& process) {
    return !selection.Includes(process.info()) || (selection.device && process.accounts.empty());
  });
  if (analysis.processes.empty() && !contents.pids.empty())
    analysis.mismatch = Analysis::kNothingSelected;
}

void KeepThoseAtMark(Analysis& analysis) {
  RunContents& contents = analysis.contents;
  std::erase_if(analysis.processes, [&contents](const ProcessAnalysis& process) {
    const std::optional<MarkSearch>& search = process.replay->search();
    if (!search) return true;
    contents.other_marks.insert(search->other_names().begin(), search->other_names().end());
    contents.times_at_mark = std::max(contents.times_at_mark, search->times_seen());
    return !search->found();
  });
  if (analysis.processes.empty()) analysis.mismatch = Analysis::kMarkNotReached;
}

}  // namespace

MomentGone::MomentGone(std::string_view moment, const ProcessInfo& process,
                       const Checkpoint& first_kept)
    : Error(
          "{} is gone: pid {}'s events before {:.3f}s were dropped to stay within --max-size; "
          "vramtrace live still shows later moments, peak and oom",
          moment, process.pid, std::ceil(static_cast<double>(first_kept.time_us) / 1e3) / 1e3) {}

ProcessAnalysis ProcessAnalysis::Unread(const Path& trace, const Selection& selection) {
  ProcessAnalysis process;
  process.trace = trace;
  process.replay = std::make_unique<Replay>(selection.user_code);
  if (selection.until) process.replay->StopAt(*selection.until);
  process.first_pass =
      std::make_unique<FirstPassObserver>(process.replay->catalog(), process.replay->ledger());
  process.replay->set_observer(process.first_pass.get());
  return process;
}

void ProcessAnalysis::SelectAccounts(const Selection& selection) {
  accounts.clear();
  for (const auto& [device, account] : replay->ledger().accounts()) {
    if (selection.Includes(device)) accounts.emplace_back(device, &account);
  }
}

// A program that fails may still allocate as it cleans up, and so may its other threads.
bool ProcessAnalysis::HasRecovered(const Account& account) const {
  if (!account.last_out_of_memory) return false;
  const std::optional<int> status =
      outcome.state == Outcome::kExited ? outcome.exit_status : std::nullopt;
  if (status == 0)
    return replay->ledger().last_serial() > account.last_out_of_memory->request.serial;
  return status ? account.has_retried_since : account.has_succeeded_since;
}

bool ProcessAnalysis::has_failed() const {
  return std::any_of(accounts.begin(), accounts.end(),
                     [this](const auto& entry) { return HasFailedOn(*entry.second); });
}

bool ProcessAnalysis::used_gpu() const {
  const auto& all = replay->ledger().accounts();
  return !all.empty() && all.begin()->first.kind != DeviceKind::kCpu;
}

std::vector<RegionTotals> ProcessAnalysis::Regions() const {
  std::vector<RegionTotals> regions = replay->Regions();
  std::erase_if(regions, [this](const RegionTotals& region) {
    return std::none_of(accounts.begin(), accounts.end(),
                        [&region](const auto& entry) { return entry.first == region.device; });
  });
  return regions;
}

Analysis Analyze(const Run& run, const Selection& selection, ProgressFactory progress) {
  Analysis analysis{run.folder, run.name(), selection, std::move(progress)};
  ReadInParallel(TracesToRead(run, selection), analysis);
  const auto is_unreadable = [](const ProcessAnalysis& process) {
    return !process.failure.empty() && process.info().pid == 0;
  };
  const std::vector<ProcessAnalysis>& all = analysis.processes;
  if (!all.empty() && std::all_of(all.begin(), all.end(), is_unreadable))
    throw Error("{}", all.front().failure);

  // A trace that was cut before its first record goes last.
  const auto order = [](const ProcessAnalysis& process) {
    return std::tuple(process.info().pid == 0, process.info().rank, process.info().start_unix_us);
  };
  std::stable_sort(analysis.processes.begin(), analysis.processes.end(),
                   [&order](const auto& a, const auto& b) { return order(a) < order(b); });
  analysis.failure = FindFailure(run, analysis.processes);
  Select(analysis);
  if (selection.until && analysis.mismatch == Analysis::kNone) KeepThoseAtMark(analysis);
  for (const ProcessAnalysis& process : analysis.processes) {
    analysis.complete = analysis.complete && process.outcome.complete();
    analysis.lost_events += process.outcome.lost_events;
    analysis.dropped_events += process.first_kept.value_or(Checkpoint()).events;
  }
  return analysis;
}

}  // namespace vramtrace

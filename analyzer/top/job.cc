#include "top/job.h"

#include <algorithm>
#include <tuple>

#include "analysis/resume.h"
#include "base/error.h"
#include "host/run_folder.h"
#include "run/ring_folders.h"

namespace vramtrace::top {
namespace {

constexpr std::chrono::seconds kSilence(1);
constexpr std::chrono::seconds kWaitForCollector(3);
constexpr int kRestAfterJudging = 20;  // Times as long as that took.

}  // namespace

Process::Process(const Path& trace, const Selection& selection, Symbolizer& symbolizer)
    : selection_(selection),
      symbolizer_(symbolizer),
      analysis_(ProcessAnalysis::Unread(trace, selection)) {}

// A checkpoint has the history of what is in use, and of no other layer.
void Process::Open() {
  reader_.reset();
  histories_.clear();
  contents_.clear();
  leaks_ = {&analysis_};
  analysis_ = ProcessAnalysis::Unread(Path(analysis_.trace), selection_);
  analysis_.outcome.state = Outcome::kRunning;
  analysis_.replay->set_observer(this);
  const bool is_in_use = selection_.layer == Layer::kInUse;
  reader_.emplace(analysis_.trace, symbolizer_, static_cast<RecordSink&>(*this));
  if (!Resume(*reader_, analysis_, is_in_use ? UINT64_MAX : 0)) return;

  has_end_ = reader_->trace().end().has_value();
  analysis_.outcome.lost_events = reader_->trace().progress().lost_events;
  time_us_ = replay().latest_time_us();
  for (const auto& [device, account] : replay().ledger().accounts()) {
    DeviceHistory& history = histories_[device];
    const PeakNotes* notes = analysis_.first_pass->FindPeaks(device);
    if (is_in_use && notes != nullptr) {
      for (const auto& [point, lines] : notes->timeline.Moments())
        history.points.Add(point.time_us, {changes_++, point.time_us, point.bytes});
      history.trend = notes->trend;
      continue;
    }
    const Tally& tally = account[selection_.layer];
    history.points.Add(time_us_, {changes_++, time_us_, tally.totals().live_bytes});
    for (const LineTotals& line : tally.Lines())
      history.trend.Add(time_us_, line.site, line.live_bytes);
    history.trend.Restart();
  }
}

std::vector<Keeper> Process::KeepersOn(Device device) const {
  KeeperTally tally;
  replay().ledger().ForEachBlock([&](const Block& block) {
    if (block.device == device) tally.Add(block, block.labels.keeping);
  });
  return FindKeepers(tally, replay());
}

void Process::UpdateVerdicts() {
  const Clock::time_point start = Clock::now();
  const std::pair now(analysis_.first_pass->changes(), outcome().state);
  if (now == judged_at_ || (start < next_judgement_ && !is_over())) return;
  judged_at_ = now;
  analysis_.SelectAccounts(selection_);
  leaks_ = FindLeaks(analysis_, selection_.user_code);
  std::map<Device, std::vector<Block>> live;
  if (replay().ledger().has_categories())
    replay().ledger().ForEachBlock(
        [&live](const Block& block) { live[block.device].push_back(block); });
  contents_.clear();
  for (const auto& [device, blocks] : live) contents_[device] = FindContents(blocks, {}, analysis_);
  next_judgement_ = start + kRestAfterJudging * (Clock::now() - start);
}

// One bad file must not hide the other processes.
template <typename Function>
bool Process::Read(Function read) {
  if (!failure_.empty()) return false;
  try {
    if (!reader_) Open();
    return reader_ && read(*reader_);
  } catch (const Overtaken&) {
    reader_.reset();
    return true;
  } catch (const Error& error) {
    failure_ = error.what();
    analysis_.outcome.state = Outcome::kDamaged;
    return false;
  }
}

bool Process::Step() {
  if (has_end_ || !Read([](ProcessReader& reader) { return reader.ReadChunk(); })) return false;
  if (next_check_) next_check_ = Clock::now() + kSilence;
  return true;
}

void Process::CheckIfAlive() {
  if (has_end_ ? is_over() : next_check_ > Clock::now()) return;
  Read([this](ProcessReader& reader) {
    analysis_.outcome = reader.ReadAll();
    return true;
  });
  next_check_ = Clock::now() + kSilence;
  if (analysis_.outcome.state == Outcome::kRunning ||
      analysis_.outcome.state == Outcome::kElsewhere) {
    over_since_.reset();
  } else if (!over_since_) {
    over_since_ = Clock::now();
  }
}

bool Process::is_abandoned() const {
  return !has_end_ && over_since_ && Clock::now() - *over_since_ > kWaitForCollector;
}

void Process::OnFact(const Fact& fact) {
  analysis_.replay->OnFact(fact);
  has_end_ = has_end_ || std::holds_alternative<End>(fact);
  if (const auto* progress = std::get_if<Progress>(&fact)) {
    analysis_.outcome.lost_events = std::max(analysis_.outcome.lost_events, progress->lost_events);
  }
  // Samples keep the clock going while the process allocates nothing.
  if (const auto* sample = std::get_if<HostSample>(&fact)) {
    time_us_ = std::max(time_us_, sample->time_us);
    for (auto& [device, history] : histories_) history.trend.AdvanceTo(time_us_);
  }
}

void Process::OnChange(const Change& change) {
  analysis_.first_pass->OnChange(change);
  DeviceHistory& history = histories_[change.block.device];
  if (change.kind == Change::kFailed || !change.block.In(selection_.layer)) return;
  time_us_ = std::max(time_us_, change.event.time_us);
  const Tally& tally = change.account[selection_.layer];
  history.points.Add(time_us_, {changes_++, time_us_, tally.totals().live_bytes});
  history.trend.Add(time_us_, change.block.site, tally.Line(change.block.site).live_bytes);
}

void Job::FindTraces() {
  if (!run_.is_one_trace) run_.traces = ListBySuffix(run_.folder, protocol::kTraceSuffix);
  for (const Path& trace : run_.traces) {
    if (processes_.contains(trace)) continue;
    processes_[trace] = std::make_unique<Process>(trace, selection_, symbolizer_);
  }
}

void Job::CatchUp(Clock::time_point deadline) {
  // The collector removes its ring folder once no further process can come.
  const bool expects_more = !run_.is_one_trace && !AllRingFolders(run_.folder).empty();
  FindTraces();
  state_ = kCatchingUp;
  for (bool read = true; read;) {
    read = false;
    for (auto& [trace, process] : processes_) {
      if (process == nullptr) continue;
      if (process->Step()) {
        read = true;
      } else {
        process->CheckIfAlive();
      }
      const ProcessInfo& info = process->replay().process();
      if (info.pid != 0 && !selection_.Includes(info)) process.reset();
    }
    if (read && Clock::now() >= deadline) return;
  }
  for (auto& [trace, process] : processes_) {
    if (process != nullptr) process->UpdateVerdicts();
  }
  UpdateState(expects_more);
}

void Job::UpdateState(bool expects_more) {
  state_ = kRunning;
  for (const auto& [trace, process] : processes_) {
    if (process == nullptr) continue;
    if (!process->is_over()) return;
    if (process->is_abandoned() && process->failure().empty()) expects_more = false;
  }
  state_ = expects_more ? kWaiting : kOver;
  if (state_ != kOver || processes_.empty() || !Rows().empty()) return;
  if (const std::vector<std::string> failures = Failures(); !failures.empty()) {
    throw Error("{}", failures.front());
  }
  if (selection_.device || selection_.rank || selection_.pid) {
    throw Error("nothing in {} matches; vramtrace top without options shows what it has",
                run_.folder.native());
  }
}

std::vector<Job::Row> Job::Rows() const {
  std::vector<Row> rows;
  for (const auto& [trace, process] : processes_) {
    if (process == nullptr) continue;
    for (const auto& [device, account] : process->replay().ledger().accounts()) {
      if (selection_.Includes(device) && account[layer()].used()) {
        rows.push_back({process.get(), device, &account});
      }
    }
  }
  const auto order = [](const Row& row) {
    const ProcessInfo& info = row.process->replay().process();
    return std::tuple(!row.device.has_priority(), info.rank, info.start_unix_us, row.device);
  };
  std::stable_sort(rows.begin(), rows.end(),
                   [&order](const Row& a, const Row& b) { return order(a) < order(b); });
  return rows;
}

std::vector<std::string> Job::Failures() const {
  std::vector<std::string> failures;
  for (const auto& [trace, process] : processes_) {
    if (process != nullptr && !process->failure().empty()) failures.push_back(process->failure());
  }
  return failures;
}

}  // namespace vramtrace::top

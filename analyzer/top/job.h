// Follows the traces of a run as they grow. It needs no more than to read the run's folder.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "analysis/analysis.h"
#include "analysis/contents.h"
#include "analysis/downsampler.h"
#include "analysis/leaks.h"
#include "analysis/trend.h"

namespace vramtrace::top {

using Clock = std::chrono::steady_clock;

class Process : private RecordSink, private LedgerObserver {
 public:
  struct DeviceHistory {
    Downsampler points{512};
    Trend trend;
  };

  Process(const Path& trace, const Selection& selection, Symbolizer& symbolizer);

  // Reads the trace's next chunk. Returns whether there was one.
  bool Step();

  // Once the trace has been silent for a while, reads the rings too, and so learns whether the
  // process lives.
  void CheckIfAlive();

  // Judges growth and sums the categories again, unless nothing has changed or that would take much
  // of the time.
  void UpdateVerdicts();

  const ProcessAnalysis& analysis() const { return analysis_; }
  const std::map<Device, Contents>& contents() const { return contents_; }
  // Of the live blocks, as the walks so far have found them.
  std::vector<Keeper> KeepersOn(Device device) const;
  const Leaks& leaks() const { return leaks_; }
  const Replay& replay() const { return *analysis_.replay; }
  const DeviceHistory& history(Device device) const { return histories_.at(device); }
  const Outcome& outcome() const { return analysis_.outcome; }
  const std::string& failure() const { return failure_; }  // Why it cannot be read any further.
  uint64_t time_us() const { return time_us_; }

  bool is_over() const { return over_since_.has_value(); }

  // Whether it is long over, and no collector has ended its trace.
  bool is_abandoned() const;

 private:
  template <typename Function>
  bool Read(Function read);
  void Open();

  void OnEvent(const Event& event) override { analysis_.replay->OnEvent(event); }
  void OnEvents(std::span<const PackedEvent> events, const Calls& calls) override {
    analysis_.replay->OnEvents(events, calls);
  }
  void OnFact(const Fact& fact) override;
  void OnChange(const Change& change) override;
  void OnMark(const Mark& mark) override { analysis_.first_pass->OnMark(mark); }
  void OnPass(const Event& event) override { analysis_.first_pass->OnPass(event); }
  void OnWalk(const Event& event, const Block* kept) override {
    ++changes_;
    analysis_.first_pass->OnWalk(event, kept);
  }

  const Selection& selection_;
  Symbolizer& symbolizer_;
  ProcessAnalysis analysis_;
  std::map<Device, Contents> contents_;
  Leaks leaks_{&analysis_};
  std::pair<uint64_t, Outcome::State> judged_at_ = {};
  Clock::time_point next_judgement_;
  std::optional<ProcessReader> reader_;
  std::map<Device, DeviceHistory> histories_;
  std::string failure_;
  uint64_t changes_ = 0;
  uint64_t time_us_ = 0;
  bool has_end_ = false;
  std::optional<Clock::time_point> next_check_;  // Empty until the first check.
  std::optional<Clock::time_point> over_since_;
};

class Job {
 public:
  enum State { kCatchingUp, kRunning, kWaiting, kOver };

  struct Row {
    const Process* process;
    Device device;
    const Account* account;
  };

  Job(Run run, Selection selection) : run_(std::move(run)), selection_(std::move(selection)) {}

  // Reads all that there is, or until `deadline`. Throws if the job is over and none of its files
  // could be read.
  void CatchUp(Clock::time_point deadline);

  // The selected devices: GPUs first, and then by rank.
  std::vector<Row> Rows() const;
  std::vector<std::string> Failures() const;

  State state() const { return state_; }
  const Path& folder() const { return run_.folder; }
  Layer layer() const { return selection_.layer; }

 private:
  void FindTraces();
  void UpdateState(bool expects_more);

  Run run_;
  Selection selection_;
  Symbolizer symbolizer_;
  std::map<Path, std::unique_ptr<Process>> processes_;  // Null if it is not selected.
  State state_ = kCatchingUp;
};

}  // namespace vramtrace::top

// Moves one process's records from its rings into its trace, and adds symbols and source text. Ring
// space is released only after its records are written. So the collector can be killed at any
// moment without losing one, and a new drain goes on from where the trace ends.
#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "run/ring_reader.h"
#include "symbols/annotator.h"
#include "trace/writer.h"

namespace vramtrace {

class ProcessDrain : private RecordSink {
 public:
  ProcessDrain(std::unique_ptr<RingReader> rings, const Path& trace, Symbolizer& symbolizer);

  // Does a bounded amount of work, and returns whether there was any. If `may_finish`, it ends the
  // trace once the process has ended and all is read. If the trace cannot be written it throws, and
  // can be called again.
  bool Step(bool may_finish = true);

  // Puts a sample after the events that have been read so far.
  void Add(const Fact& sample) { OnFact(sample); }

  TraceWriter& writer() { return *writer_; }

  // Whether the trace has its End record and the rings are removed. The caller removes the page.
  bool finished() const { return finished_; }
  bool is_behind() const { return is_behind_; }      // The next Step should not wait.
  bool had_burst() const { return had_burst_; }      // The last Step found much of a ring filled.
  bool has_backlog() const { return has_backlog_; }  // As the ring that it reads began.
  bool is_gone() const { return is_gone_; }          // The process was gone at the last Step.
  uint64_t events() const { return events_; }        // In the trace, as of the last flush.
  bool used_gpu() const { return used_gpu_; }
  const std::vector<DeviceIdentity>& devices() const { return devices_; }
  RingReader& rings() { return *rings_; }

 private:
  void OnEvent(const Event& event) override;
  void OnFact(const Fact& fact) override;
  void Flush();
  void Finish();

  std::unique_ptr<RingReader> rings_;
  Annotator annotator_;
  std::unique_ptr<TraceWriter> writer_;  // Null while an earlier drain's work is read back.
  std::vector<DeviceIdentity> devices_;
  Progress written_;
  std::chrono::steady_clock::time_point flushed_at_;
  uint64_t events_ = 0;
  uint64_t unflushed_events_ = 0;
  bool used_gpu_ = false;
  bool has_walked_ = false;  // The process may be waiting for the follower to see that.
  bool is_behind_ = false;
  bool had_burst_ = false;
  bool has_backlog_ = false;
  bool is_gone_ = false;
  bool finished_ = false;
};

}  // namespace vramtrace

// Reads all that one process has recorded: its trace, and then what is still in its rings. Each
// record is delivered once, even if a collector moves it from the rings to the trace meanwhile.
// Reading changes no file, so it is safe while the process and its collector run.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "base/file.h"
#include "symbols/annotator.h"
#include "trace/reader.h"

namespace vramtrace {

// How a process ended, and how much of its recording could be read.
struct Outcome {
  enum State {
    kExited,
    kExecuted,  // It called exec.
    kKilled,
    kRunning,
    kElsewhere,  // The trace has no end, and the run has rings that this host cannot reach.
    kCut,        // The trace has no end, and no rings continue it.
    kDamaged,
  };

  bool complete() const { return (state == kExited || state == kExecuted) && lost_events == 0; }

  State state = kCut;
  uint64_t lost_events = 0;
  std::optional<int> exit_status = {};
  uint64_t alive_us = 0;  // The process is known to have run this long.
};

// Each call goes on where the last one stopped.
class ProcessReader {
 public:
  // Called with the size of each chunk of the trace that has been read.
  using OnBytesRead = std::function<void(uint64_t)>;

  ProcessReader(const Path& trace, Symbolizer& symbolizer, RecordSink& sink);
  ~ProcessReader();
  ProcessReader(const ProcessReader&) = delete;
  ProcessReader& operator=(const ProcessReader&) = delete;

  // A checkpoint holds these two.
  TraceReader& trace();
  Annotator& annotator();

  // Delivers the trace's next chunk. Returns false if it has none yet.
  bool ReadChunk(const OnBytesRead& on_bytes_read = {});

  // Delivers the rest of the trace, and then what the rings hold now.
  Outcome ReadAll(const OnBytesRead& on_bytes_read = {});

  // Whether the last ReadAll left no slot of a ring unread.
  bool caught_up() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

inline Outcome ReadProcess(const Path& trace, Symbolizer& symbolizer, RecordSink& sink,
                           const ProcessReader::OnBytesRead& on_bytes_read = {}) {
  return ProcessReader(trace, symbolizer, sink).ReadAll(on_bytes_read);
}

// Whether this host can reach the rings of the trace's process, which may hold further events.
bool HasRings(const Path& trace);

}  // namespace vramtrace

#include "analysis/incremental.h"

#include <unistd.h>

#include "base/error.h"
#include "host/run_folder.h"
#include "system/host_memory.h"

namespace vramtrace {
namespace {

// A shorter trace is replayed in a few hundredths of a second.
constexpr uint64_t kLongTraceBytes = 256 << 10;

constexpr size_t kMostTraces = 64;
constexpr uint64_t kMostResidentBytes = 128 << 20;
constexpr std::chrono::seconds kLookInterval(1);

std::vector<Path> LongTraces(const Path& run) {
  std::vector<Path> traces = ListBySuffix(run, protocol::kTraceSuffix);
  std::erase_if(traces, [](const Path& trace) {
    std::error_code error;
    return std::filesystem::file_size(trace, error) < kLongTraceBytes || error;
  });
  return traces;
}

}  // namespace

struct IncrementalAnalysis::Partial {
  Partial(const Path& trace, const Selection& selection)
      : process(ProcessAnalysis::Unread(trace, selection)),
        reader(trace, symbolizer, *process.replay) {}

  ProcessAnalysis process;
  Symbolizer symbolizer;
  ProcessReader reader;
};

IncrementalAnalysis::IncrementalAnalysis(Path run, Selection selection)
    : run_(std::move(run)), selection_(std::move(selection)) {}

IncrementalAnalysis::~IncrementalAnalysis() = default;

bool IncrementalAnalysis::IsWorthIt(const Path& run) { return !LongTraces(run).empty(); }

void IncrementalAnalysis::FindNewTraces() {
  next_look_ = std::chrono::steady_clock::now() + kLookInterval;
  for (const Path& trace : LongTraces(run_)) {
    if (partials_.size() == kMostTraces) return;
    const auto [entry, is_new] = partials_.try_emplace(trace.filename());
    try {
      if (is_new) entry->second = std::make_unique<Partial>(trace, selection_);
    } catch (const Error&) {
      continue;  // Analyze meets the same failure, and tells of it.
    }
  }
}

bool IncrementalAnalysis::Advance() {
  if (is_full_) return false;
  if (std::chrono::steady_clock::now() >= next_look_) FindNewTraces();
  bool busy = false;
  for (auto& [name, partial] : partials_) {
    try {
      if (partial == nullptr || !partial->reader.ReadChunk()) continue;
    } catch (const Error&) {
      partial.reset();
    }
    busy = true;
    is_full_ = ReadHostMemory(getpid()).value_or(HostSample{}).resident_bytes > kMostResidentBytes;
    if (is_full_) break;
  }
  return busy;
}

bool IncrementalAnalysis::Finish(ProcessAnalysis& process,
                                 const ProcessReader::OnBytesRead& on_bytes_read) {
  const auto entry = partials_.find(process.trace.filename());
  if (entry == partials_.end() || entry->second == nullptr) return false;
  const std::unique_ptr<Partial> partial = std::move(entry->second);
  try {
    partial->process.outcome = partial->reader.ReadAll(on_bytes_read);
  } catch (const Error&) {
    return false;
  }
  // A collector that takes over writes a cut chunk anew, perhaps while we were reading it.
  if (partial->process.outcome.state == Outcome::kDamaged) return false;
  partial->process.trace = process.trace;
  process = std::move(partial->process);
  return true;
}

}  // namespace vramtrace

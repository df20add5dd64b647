#include "collect/read_process.h"

#include "collect/ring_reader.h"
#include "protocol/run_folder.h"
#include "symbols/annotator.h"
#include "trace/reader.h"
#include "trace/run.h"

namespace vramtrace {
namespace {

std::unique_ptr<RingReader> FindRings(const Path& trace) {
  for (const Path& entry : ListBySuffix(std::filesystem::absolute(trace).parent_path(), "")) {
    if (!entry.filename().native().starts_with(protocol::kRingFolderPrefix)) continue;
    const Path page = entry / trace.filename().replace_extension(protocol::kPageSuffix);
    std::error_code error;
    if (std::filesystem::exists(page, error)) return RingReader::Open(page, RingReader::kOnlooker);
  }
  return nullptr;
}

Outcome::State StateOf(Ending ending) {
  if (ending == Ending::kExited) return Outcome::kExited;
  return ending == Ending::kExecuted ? Outcome::kExecuted : Outcome::kKilled;
}

}  // namespace

bool HasRings(const Path& trace) { return FindRings(trace) != nullptr; }

Outcome ReadProcess(const Path& trace, Symbolizer& symbolizer, RecordSink& sink) {
  TraceReader reader(trace);
  Annotator annotator(symbolizer, sink);
  reader.ReadAll(annotator);
  std::unique_ptr<RingReader> rings;
  if (!reader.ending() && !reader.damaged()) {
    rings = FindRings(trace);
    // The collector ends a trace before it removes the rings, perhaps since we last looked.
    reader.ReadAll(annotator);
  }
  const uint64_t lost = reader.progress().lost_events;
  if (reader.ending()) return {StateOf(*reader.ending()), lost};
  if (reader.damaged()) return {Outcome::kDamaged, lost};
  if (rings == nullptr) return {Outcome::kCut, lost};

  const bool gone = rings->ProcessIsGone();
  annotator.BeginAnnotating();
  if (!reader.has_process()) annotator.OnFact(rings->process());
  rings->Seek(reader.progress());
  while (rings->Read(annotator, gone)) {
  }
  Outcome outcome{Outcome::kRunning, rings->progress().lost_events};
  if (gone) outcome.state = rings->CaughtUp() ? StateOf(rings->ending()) : Outcome::kCut;
  return outcome;
}

}  // namespace vramtrace

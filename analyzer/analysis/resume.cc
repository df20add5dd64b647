#include "analysis/resume.h"

#include <algorithm>
#include <span>

#include "trace/archive.h"

namespace vramtrace {
namespace {

// What decides whether a checkpoint will do. It comes first, so that the rest need not be loaded.
struct StateHead {
  static StateHead Of(std::string_view state) {
    StateHead head;
    Loader load(state);
    load(head);
    return head;
  }

  bool IsBefore(const std::optional<MarkSearch>& search) const {
    return !search ||
           marks.Find(search->wanted().name).value_or(UINT64_MAX) < search->wanted().occurrence;
  }

  void Serialize(auto& archive) { archive(user_code, marks); }

  UserCode user_code;
  MarkCounts marks;
};

void LoadState(std::string_view state, ProcessReader& reader, ProcessAnalysis& process) {
  StateHead head;
  Loader load(state);
  load(head, reader.trace(), reader.annotator(), *process.replay, *process.first_pass);
}

}  // namespace

std::string SaveState(ProcessReader& reader, const ProcessAnalysis& process) {
  const Replay& replay = *process.replay;
  Saver save;
  save(StateHead{replay.sites().user_code(), replay.mark_counts()}, reader.trace(),
       reader.annotator(), replay, *process.first_pass);
  return save.bytes();
}

std::optional<Checkpoint> Resume(ProcessReader& reader, ProcessAnalysis& process,
                                 uint64_t before_us) {
  TraceReader& trace = reader.trace();
  const CheckpointIndex& index = trace.FindCheckpoints();
  const std::span<const Checkpoint> all = index.checkpoints;
  if (index.is_thinned() && !all.empty()) process.first_kept = all.front();

  const std::optional<MarkSearch>& search = process.replay->search();
  auto end = std::partition_point(all.begin(), all.end(), [&](const Checkpoint& checkpoint) {
    if (checkpoint.time_us >= before_us) return false;
    const std::optional<std::string> state = search ? trace.ReadState(checkpoint) : std::nullopt;
    return !state || StateHead::Of(*state).IsBefore(search);
  });
  while (end != all.begin()) {
    const std::optional<std::string> state = trace.ReadState(*--end);
    if (!state) continue;
    const StateHead head = StateHead::Of(*state);
    if (!index.is_thinned() && head.user_code != process.replay->sites().user_code()) break;
    if (!head.IsBefore(search)) continue;
    LoadState(*state, reader, process);
    return *end;
  }
  for (const Checkpoint& checkpoint : all.first(index.is_thinned() ? all.size() : 0)) {
    if (const std::optional<std::string> state = trace.ReadState(checkpoint)) {
      LoadState(*state, reader, process);
      return process.first_kept = checkpoint;
    }
  }
  process.first_kept.reset();
  return std::nullopt;
}

void ResumeReading(TraceReader& reader, Annotator& annotator) {
  const std::vector<Checkpoint>& all = reader.FindCheckpoints().checkpoints;
  for (auto checkpoint = all.rbegin(); checkpoint != all.rend(); ++checkpoint) {
    if (const std::optional<std::string> state = reader.ReadState(*checkpoint)) {
      StateHead head;
      Loader load(*state);
      return load(head, reader, annotator);
    }
  }
}

}  // namespace vramtrace

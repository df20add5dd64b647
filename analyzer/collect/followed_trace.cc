#include "collect/followed_trace.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "analysis/resume.h"
#include "trace/framing.h"

namespace vramtrace {
namespace {

// A view replays what follows its checkpoint, and this many events take a few tenths of a second.
constexpr uint64_t kEventsPerCheckpoint = 2'000'000;
constexpr uint64_t kEventsForLastCheckpoint = 250'000;
// A trace is thinned at a checkpoint, so it needs several within its share of the bound.
constexpr uint64_t kCheckpointsPerShare = 12;
constexpr uint64_t kFewestBytesPerCheckpoint = 128 << 10;
constexpr uint64_t kMostBytesPerCheckpoint = 16 << 20;

// A log has its start, however far behind the replay is.
constexpr uint64_t kEventsAlwaysLogged = 100'000;

// A collector that takes over a trace up to this size writes its logs anew, with no gap.
constexpr uint64_t kMostBytesReadAgain = 64 << 20;

// A replay keeps each distinct stack and shape, and a run that has ever-new ones must not take the
// machine's memory with it. Either limit is reached at some hundreds of MiB.
constexpr uint64_t kMostStacks = 200'000;
constexpr uint64_t kMostShapesAndFrames = 1'000'000;

}  // namespace

FollowedTrace::FollowedTrace(const Path& trace, const UserCode& user_code, Jobs jobs,
                             LogTrimmer& trimmer)
    : process_(ProcessAnalysis::Unread(trace, {.user_code = user_code})),
      reader_(trace, symbolizer_, *process_.replay),
      watch_(process_, user_code),
      jobs_(jobs),
      writes_logs_(jobs.logs),
      trimmer_(trimmer) {
  const CheckpointIndex& index = reader_.trace().FindCheckpoints();
  if (!index.checkpoints.empty()) last_ = index.checkpoints.back();
  if (!jobs.logs || index.is_thinned() || last_.offset > kMostBytesReadAgain)
    has_resumed_ = Resume(reader_, process_).has_value();
  process_.replay->set_observer(this);
}

// An event takes about a byte, so such a lag is a good part of the trace's share.
bool FollowedTrace::IsFarBehind(const News& news) {
  return news.events >
         reader_.trace().events() + std::max(news.share_bytes / 4, 2 * kEventsForLastCheckpoint);
}

bool FollowedTrace::Step(const News& news) {
  // The bound holds only as long as the checkpoints keep up, so the logs give way to them.
  const bool skips_logs =
      IsFarBehind(news) && reader_.trace().events() >= std::max(last_.events, kEventsAlwaysLogged);
  if (std::exchange(skips_logs_, skips_logs) && !skips_logs) {
    for (auto& [device, file] : files_) file.GoOnAfterGap();
  }

  const bool read = reader_.ReadChunk();
  const bool is_too_varied =
      process_.replay->catalog().shapes_and_frames() > kMostShapesAndFrames ||
      process_.first_pass->histories().all().size() > kMostStacks;
  WriteLogs((news.has_stopped && !read) || is_too_varied);
  if (is_too_varied) {
    throw Error("{} has too many distinct stacks or shapes to follow",
                process_.trace.filename().native());
  }
  // Only a Python has keepers.
  if (jobs_.leaks && process_.replay->sites().saw_python() && !news.has_stopped)
    watch_.Judge(!read);
  return read;
}

void FollowedTrace::WriteLogs(bool everything) {
  try {
    for (auto& [device, file] : files_) file.Write(everything);
  } catch (const Error& error) {
    spdlog::warn("{}; `vramtrace log` rebuilds the log from the trace", error.what());
    files_.clear();
    writes_logs_ = false;
  }
}

// A large state is saved less often, so that checkpoints stay a small part of the cost.
std::optional<NewCheckpoint> FollowedTrace::CheckpointIfDue(const News& news, bool is_at_end) {
  // Such checkpoints would pile up after the last events, where no thinning could drop them.
  if (news.has_stopped && IsFarBehind(news)) return std::nullopt;
  const TraceReader& trace = reader_.trace();
  if (trace.events() < last_.events || trace.offset() <= last_.resume_offset ||
      !process_.replay->can_be_saved())
    return std::nullopt;
  const uint64_t events = trace.events() - last_.events;
  const uint64_t bytes = trace.offset() - last_.resume_offset;
  const bool is_due =
      events >= (is_at_end ? kEventsForLastCheckpoint
                           : std::max(kEventsPerCheckpoint, last_state_bytes_ / 4)) ||
      bytes >= last_compressed_bytes_ +
                   std::max(last_compressed_bytes_ / 2,
                            std::clamp(news.share_bytes / kCheckpointsPerShare,
                                       kFewestBytesPerCheckpoint, kMostBytesPerCheckpoint));
  if (!is_due) return std::nullopt;

  const std::string state = SaveState(reader_, process_);
  last_ = {0, trace.offset(), trace.events(), process_.replay->latest_time_us()};
  NewCheckpoint checkpoint{last_, format::Compress(state)};
  last_state_bytes_ = state.size();
  last_compressed_bytes_ = checkpoint.state.size();
  return checkpoint;
}

void FollowedTrace::OnChange(const Change& change) {
  process_.first_pass->OnChange(change);
  if (!writes_logs_) return;
  const Device device = change.block.device;
  if (last_file_ == nullptr || last_file_->first != device) {
    last_file_ =
        &*files_
              .try_emplace(device, process_.trace, *process_.replay, device, trimmer_, has_resumed_)
              .first;
  }
  if (!skips_logs_) last_file_->second.OnChange(change);
}

void FollowedTrace::OnWalk(const Event& event, const Block* kept) {
  process_.first_pass->OnWalk(event, kept);
  if (kept == nullptr) watch_.OnEndOfWalk(event);
}

}  // namespace vramtrace

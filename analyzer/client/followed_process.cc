#include "client/followed_process.h"

#include <chrono>
#include <thread>

#include "analysis/resume.h"
#include "analysis/second_pass.h"
#include "base/error.h"
#include "command/load.h"

namespace vramtrace {
namespace {

// Another thread can be held up between reserving a slot and filling it.
constexpr std::chrono::seconds kLongestWait(30);
constexpr std::chrono::microseconds kPause(100);

}  // namespace

FollowedProcess::FollowedProcess(const Path& trace, uint64_t before_us)
    : process_(ProcessAnalysis::Unread(trace, {.user_code = UserCode::FromEnvironment()})),
      reader_(trace, symbolizer_, *process_.replay),
      inventory_(replay().catalog()),
      lacks_earlier_regions_(Resume(reader_, process_, before_us).has_value()) {
  process_.replay->set_observer(this);
  process_.first_pass.reset();
  TellOfEarlierBlocks(replay(),
                      [this](const Change& change) { FollowedProcess::OnChange(change); });
}

void FollowedProcess::CatchUp(uint64_t mark) {
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  for (;; std::this_thread::sleep_for(kPause)) {
    process_.outcome = reader_.ReadAll();
    if (replay().last_question() >= mark) return;
    if (process_.outcome.state != Outcome::kRunning ||
        std::chrono::steady_clock::now() > deadline) {
      throw Error("the latest events of this process cannot be read from {}",
                  process_.trace.native());
    }
    if (reader_.caught_up() && process_.outcome.lost_events > 0) {
      throw Error("events are being lost for lack of room in {}",
                  process_.trace.parent_path().native());
    }
  }
}

Analysis FollowedProcess::Analyze(const Run& run, std::optional<Device> device) const {
  Analysis analysis = Load(run, {.device = device, .user_code = UserCode::FromEnvironment()});
  for (ProcessAnalysis& process : analysis.processes)
    process.is_asking = process.trace == process_.trace;
  return analysis;
}

std::optional<Region> FollowedProcess::TakeRegion(uint64_t id) {
  if (!ended_.contains(id) && std::exchange(lacks_earlier_regions_, false)) {
    FollowedProcess earlier(process_.trace, 0);
    earlier.reader_.ReadAll();
    ended_.merge(earlier.ended_);
  }
  auto entry = ended_.extract(id);
  return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
}

Watch FollowedProcess::TakeWatch(uint64_t id) {
  auto entry = watches_.extract(id);
  if (!entry) throw Error("the measuring began in another process, or its start was lost");
  return std::move(entry.mapped());
}

void FollowedProcess::OnChange(const Change& change) {
  live_.OnChange(change);
  inventory_.OnChange(change);
  for (auto& [id, watch] : watches_) watch.OnChange(change);
}

void FollowedProcess::OnWalk(const Event& /*event*/, const Block* kept) {
  if (kept == nullptr) {
    kept_.last = std::exchange(kept_.under_way, {});
    KeeperTally on_gpus;
    for (const auto& [device, tally] : kept_.last) {
      if (!device.holds_gpu_memory()) continue;
      for (const auto& [path, blocks] : tally.by_path()) on_gpus.Add(path, blocks);
    }
    if (on_gpus.bytes() >= kept_.best.bytes()) kept_.best = std::move(on_gpus);
  } else if (kept->serial > kept_.since) {
    kept_.under_way[kept->device].Add(*kept, kept->labels.keeping);
  }
}

void FollowedProcess::OnMark(const Mark& mark) {
  if (mark.ended != nullptr && mark.ended->begin.stream == protocol::kPythonMarks) {
    ended_[mark.ended->begin.address] = *mark.ended;
  }
}

}  // namespace vramtrace

#include "launch/job_run.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/error.h"
#include "host/job.h"
#include "run/find_runs.h"

namespace vramtrace {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kLeftSuffix = ".left";

// In front of a torchrun that spans hosts, there is no job in the environment yet. But the command
// is the same on each host, save for the host's own rank.
void FindJobInCommand(const Words& command, protocol::JobIdentity& identity) {
  protocol::JobDigest digest;
  bool spans_hosts = false;
  for (size_t i = 0; i < command.size(); ++i) {
    const std::string& word = command[i];
    const size_t equals = word.find('=');
    const std::string option = word.substr(0, equals);
    if (option == "--node-rank" || option == "--node_rank") {
      if (equals == std::string::npos) ++i;
      continue;
    }
    if (option == "--nnodes" && (equals != std::string::npos || i + 1 < command.size())) {
      spans_hosts = (equals != std::string::npos ? word.substr(equals + 1) : command[i + 1]) != "1";
    }
    digest.Add(word.c_str());
  }
  if (!spans_hosts) return;
  protocol::NameJob(identity.job, "torch", digest);
  protocol::NameRankClaim(identity.rank_claim);
}

bool ClaimOnce(const Path& mark) { return mkdir(mark.c_str(), 0700) == 0 || errno != EEXIST; }

std::vector<Path> Seats(const Path& folder) {
  std::vector<Path> seats = ListBySuffix(folder, "");
  std::erase_if(seats, [](const Path& entry) {
    return !entry.filename().native().starts_with(protocol::kRankClaimPrefix) ||
           entry.native().ends_with(kLeftSuffix);
  });
  return seats;
}

Path LeftMark(Path seat) { return seat += kLeftSuffix; }

bool AllHaveLeft(const std::vector<Path>& seats) {
  return std::all_of(seats.begin(), seats.end(),
                     [](const Path& seat) { return access(LeftMark(seat).c_str(), F_OK) == 0; });
}

}  // namespace

JobRun::JobRun(const Words& command) {
  const Path out = FolderOfRuns();
  // Appending "" and taking the parent drops a trailing slash.
  const Path absolute = (std::filesystem::absolute(out) / "").parent_path();
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  protocol::JobIdentity identity = protocol::JobIdentityFromLauncher(now);
  if (identity.job[0] == '\0') FindJobInCommand(command, identity);

  protocol::PathBuffer run{};
  protocol::PathBuffer scratch{};
  if (!protocol::NameRun(run, absolute.c_str(), now) ||
      !protocol::EnterRun(run, identity, scratch)) {
    const bool storage_fault = protocol::IsStorageFault(errno);
    const Error failure = SystemError("create a run in", out.native());
    if (!storage_fault) throw Error(failure);
    const Path meant = run.data();
    if (!protocol::NameSpareRun(run, meant.c_str()) ||
        !protocol::EnterRun(run, identity, scratch)) {
      spdlog::warn("not recording: {}", failure.what());
      return;
    }
    if (protocol::IsFirstToWarn(run.data())) {
      spdlog::warn("{}; recording in {} instead", failure.what(), run.data());
    }
  }
  path_ = run.data();
  if (identity.job[0] != '\0' && path_.filename().native().starts_with(identity.job.data())) {
    seat_ = path_ / protocol::kRankClaimFolder / identity.rank_claim.data();
  }
}

bool JobRun::HasOtherLaunchers() const {
  return !seat_.empty() && Seats(seat_.parent_path()).size() > 1;
}

void JobRun::Discard() const {
  if (!seat_.empty()) {
    Leave();
  } else if (!path_.empty()) {
    std::filesystem::remove_all(path_);
  }
}

bool JobRun::Leave() const {
  if (seat_.empty()) return true;
  ClaimOnce(LeftMark(seat_));
  return AllHaveLeft(Seats(seat_.parent_path()));
}

bool JobRun::ShouldSummarize(bool failed) const {
  if (seat_.empty()) return true;
  const Path folder = seat_.parent_path();
  const bool first_to_fail = failed && ClaimOnce(folder / "failed");
  // Two that leave together both find themselves the last.
  const std::vector<Path> seats = Seats(folder);
  const bool last =
      AllHaveLeft(seats) && ClaimOnce(folder / fmt::format("summarized-{}", seats.size()));
  return last || first_to_fail;
}

}  // namespace vramtrace

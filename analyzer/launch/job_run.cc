#include "launch/job_run.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/error.h"
#include "command/command_line.h"
#include "host/job.h"
#include "run/find_runs.h"

namespace vramtrace {
namespace {

constexpr std::string_view kFinishedSuffix = ".left";

// If the launcher starts a torchrun that spans hosts, its environment names no job yet. But the
// command is the same on each host, apart from --node-rank, so a digest of it identifies the job.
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

bool IsFirstToCreate(const Path& mark) { return mkdir(mark.c_str(), 0700) == 0 || errno != EEXIST; }

std::vector<Path> RankClaims(const Path& folder) {
  std::vector<Path> claims = ListBySuffix(folder, "");
  std::erase_if(claims, [](const Path& entry) {
    return !entry.filename().native().starts_with(protocol::kRankClaimPrefix) ||
           entry.native().ends_with(kFinishedSuffix);
  });
  return claims;
}

Path FinishedMark(Path claim) { return claim += kFinishedSuffix; }

bool AllHaveFinished(const std::vector<Path>& claims) {
  return std::all_of(claims.begin(), claims.end(), [](const Path& claim) {
    return access(FinishedMark(claim).c_str(), F_OK) == 0;
  });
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
    rank_claim_ = path_ / protocol::kRankClaimFolder / identity.rank_claim.data();
  }
}

void JobRun::Discard() const {
  if (!rank_claim_.empty()) {
    MarkFinished();
  } else if (!path_.empty()) {
    std::filesystem::remove_all(path_);
  }
}

bool JobRun::MarkFinished() const {
  if (rank_claim_.empty()) return true;
  IsFirstToCreate(FinishedMark(rank_claim_));
  return AllHaveFinished(RankClaims(rank_claim_.parent_path()));
}

bool JobRun::ShouldSummarize(bool failed) const {
  if (rank_claim_.empty()) return true;
  const Path folder = rank_claim_.parent_path();
  const bool first_to_fail = failed && IsFirstToCreate(folder / "failed");
  // Two launchers that finish together both find that all have finished, so a mark picks one.
  const std::vector<Path> claims = RankClaims(folder);
  const bool last = AllHaveFinished(claims) &&
                    IsFirstToCreate(folder / fmt::format("summarized-{}", claims.size()));
  return last || first_to_fail;
}

}  // namespace vramtrace

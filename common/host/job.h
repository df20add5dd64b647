// Brings the ranks of one job into one run, although they start separately and perhaps on many
// hosts.
//
// Each rank derives the job's name from its launcher's variables. It then joins the first run of
// that name in which its rank has not been claimed yet. So a job id that is reused, or a second
// command in one Slurm step, gets a run of its own. Claims are symbolic links, which can be made
// atomically even on NFS. Each points to a time:
//
//   DIR/job-NAME[-N]/.job/started      to the start of the first rank, in Unix microseconds
//   DIR/job-NAME[-N]/.job/seat-...     to the start of the rank that took it
//   DIR/job-NAME[-N]/.job/joined-TIME  to the start of a process that began without a rank
#pragma once

#include <cinttypes>
#include <initializer_list>

#include "host/run_folder.h"
#include "host/text.h"
#include "protocol/process_page.h"

namespace vramtrace::protocol {

inline constexpr const char* kRankClaimFolder = ".job";
inline constexpr const char* kJobStartName = "started";
inline constexpr const char* kRankClaimPrefix = "seat";
inline constexpr const char* kFamilyPrefix = "joined-";
// Of a worker in a job whose name never comes again, so that it may join at any time.
inline constexpr const char* kWorkerClaimPrefix = "seat+";

// A rank that starts more than this long after the first belongs to a later job with the same id.
inline constexpr int64_t kMaxStartSpreadUs = int64_t{15} * 60 * 1'000'000;

// The variables that can hold a rank. Launchers can be nested, and the innermost comes first.
inline constexpr std::array kRankVariables = {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                              "PMI_RANK", "SLURM_PROCID"};

// The variable's value as a non-negative integer, or -1 if it is anything else.
inline int32_t CountSetting(const char* variable) {
  const char* text = Setting(variable);
  if (text == nullptr) return -1;
  char* end = nullptr;
  const int64_t count = std::strtoll(text, &end, 10);
  return *end == '\0' && count >= 0 && count <= INT32_MAX ? static_cast<int32_t>(count) : -1;
}

// Ray's workers are started by a daemon, at any time in a job's life, and get a rank only later.
inline bool IsUnderRay() {
  return Setting("RAY_RAYLET_PID") != nullptr && Setting("RAY_JOB_ID") != nullptr;
}

// As opposed to a process that a worker has started.
inline bool IsRayWorker() { return IsUnderRay() && CountSetting("RAY_RAYLET_PID") == getppid(); }

// This process's rank, or kNoRank.
inline int32_t Rank() {
  // In a worker of Ray's, any other variable is from the launcher that started the daemon.
  if (IsRayWorker()) return CountSetting("RANK");
  for (const char* variable : kRankVariables) {
    // Slurm gives a batch script SLURM_PROCID=0, although the script is not a rank.
    const bool stray = variable == kRankVariables.back() && Setting("SLURM_JOB_ID") != nullptr &&
                       Setting("SLURM_STEP_ID") == nullptr;
    if (const int32_t rank = CountSetting(variable); rank >= 0 && !stray) return rank;
  }
  return kNoRank;
}

// A hash of the values that tell one job from another.
class JobDigest {
 public:
  // Hashes `text` up to its end, or up to `stop` if that points into it.
  void Add(const char* text, const char* stop = nullptr) {
    for (; text != nullptr && text != stop && *text != '\0'; ++text) AddByte(*text);
    AddByte('\0');
  }

  void AddSettings(std::initializer_list<const char*> variables) {
    for (const char* variable : variables) Add(Setting(variable));
  }

  uint32_t value() const { return value_; }

 private:
  void AddByte(char byte) { value_ = (value_ ^ static_cast<uint8_t>(byte)) * 16777619; }

  uint32_t value_ = 2166136261;  // FNV-1a.
};

// Which job a rank belongs to, and which place it claims in that job's run. The rank's child
// processes inherit it.
struct JobIdentity {
  using Name = std::array<char, 128>;

  Name job;  // Empty outside a job.
  // The file name of the link by which this rank claims its place.
  Name rank_claim;
  int64_t start_unix_us;
};

// Names a job "job-LABEL-HASH". The label only makes the name readable.
inline void WriteJobName(JobIdentity::Name& job, const char* label, JobDigest digest) {
  std::snprintf(job.data(), job.size(), "job-%.64s-%08" PRIx32, label, digest.value());
  MakeFileName(job.data());
}

// The hash also covers the variables of any launcher nested inside the job's own, so each nested
// launch gets its own run.
inline void NameJob(JobIdentity::Name& job, const char* label, JobDigest digest) {
  digest.AddSettings({"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "TORCHELASTIC_RUN_ID",
                      "TORCHELASTIC_RESTART_COUNT"});
  // Each torchrun agent has a folder with a random name. It identifies the job if the job has only
  // that one agent.
  const char* file = Setting("TORCHELASTIC_ERROR_FILE");
  if (file != nullptr && CountSetting("GROUP_WORLD_SIZE") == 1) {
    digest.Add(file, std::strstr(file, "/attempt_"));
  }
  WriteJobName(job, label, digest);
}

// Names the job after the launcher's variables, or leaves the name empty outside a job. Open MPI is
// tried before Slurm, because under Slurm the ranks on mpirun's own host belong to no job step.
inline void FindJob(JobIdentity::Name& job) {
  JobDigest digest;
  if (const char* name = Setting(kJobVariable)) {
    digest.Add(name);
    NameJob(job, name, digest);
  } else if (Setting("PMIX_NAMESPACE") != nullptr && CountSetting("OMPI_COMM_WORLD_SIZE") > 1) {
    digest.AddSettings({"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"});
    NameJob(job, "mpi", digest);
  } else if (CountSetting("SLURM_STEP_NUM_TASKS") > 1) {
    digest.AddSettings({"SLURM_CLUSTER_NAME", "SLURM_RESTART_COUNT"});
    std::array<char, 32> label{};
    std::snprintf(label.data(), label.size(), "slurm%d.%d", CountSetting("SLURM_JOB_ID"),
                  CountSetting("SLURM_STEP_ID"));
    NameJob(job, label.data(), digest);
  } else if (Setting("PMIX_NAMESPACE") != nullptr && Setting("OMPI_COMM_WORLD_SIZE") == nullptr &&
             Setting("SLURM_STEP_ID") == nullptr) {
    digest.AddSettings({"PMIX_NAMESPACE"});
    NameJob(job, "pmix", digest);
  } else if (Setting("MASTER_ADDR") != nullptr && CountSetting("RANK") >= 0 &&
             CountSetting("WORLD_SIZE") > 1) {
    digest.AddSettings({"MASTER_ADDR", "MASTER_PORT"});
    NameJob(job, "torch", digest);
  }
}

// Names the job of one of Ray's workers, or returns false. Each cluster numbers its jobs from 1,
// and gives its own id only on the worker's command line.
inline bool FindRayJob(JobIdentity::Name& job) {
  if (!IsUnderRay()) return false;
  static constinit std::array<char, 16384> words{};
  const int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const ssize_t length = read(file, words.data(), words.size() - 1);
  close(file);
  const Text option = "--cluster-id=";
  const size_t start =
      Text(words.data(), length > 0 ? static_cast<size_t>(length) : 0).find(option);
  if (start == Text::npos) return false;
  // A shell gets the whole command as one word.
  const char* cluster = &words[start + option.size()];
  JobDigest digest;
  digest.Add(cluster, std::strchr(cluster, ' '));
  digest.AddSettings({"RAY_JOB_ID", kJobVariable});
  std::array<char, 32> label{};
  std::snprintf(label.data(), label.size(), "ray%s", Setting("RAY_JOB_ID"));
  WriteJobName(job, Setting(kJobVariable) != nullptr ? Setting(kJobVariable) : label.data(),
               digest);
  return true;
}

inline void NameHostClaim(JobIdentity::Name& claim) {
  std::snprintf(claim.data(), claim.size(), "%s-%s", kRankClaimPrefix, ThisHost().data());
}

// The name holds every rank variable that is set: under nested launchers, no single one is unique.
// A process without a rank claims its host instead.
inline void NameRankClaim(JobIdentity::Name& rank_claim) {
  if (Rank() == kNoRank) return NameHostClaim(rank_claim);
  size_t length = 0;
  const auto append = [&](const char* format, auto value) {
    length += static_cast<size_t>(
        std::snprintf(&rank_claim[length], rank_claim.size() - length, format, value));
  };
  append("%s", kRankClaimPrefix);
  for (const char* variable : kRankVariables) {
    if (CountSetting(variable) >= 0) append("-%d", CountSetting(variable));
  }
}

inline JobIdentity JobIdentityFromLauncher(const timespec& now) {
  JobIdentity identity{};
  identity.start_unix_us = int64_t{now.tv_sec} * 1'000'000 + now.tv_nsec / 1000;
  if (FindRayJob(identity.job)) {
    std::snprintf(identity.rank_claim.data(), identity.rank_claim.size(), "%s%s-%" PRId64,
                  kWorkerClaimPrefix, ThisHost().data(), identity.start_unix_us);
  } else {
    FindJob(identity.job);
    if (identity.job[0] != '\0') NameRankClaim(identity.rank_claim);
  }
  return identity;
}

// The start time that a link points to, or 0.
inline int64_t ReadStart(const char* link) {
  std::array<char, 24> text{};
  return readlink(link, text.data(), text.size() - 1) > 0 ? std::strtoll(text.data(), nullptr, 10)
                                                          : 0;
}

// Tries to create the link. Returns the start time of the process that created it first, which may
// be this one, or 0 if links cannot be made.
inline int64_t ClaimLink(const char* link, int64_t start_unix_us) {
  std::array<char, 24> text{};
  std::snprintf(text.data(), text.size(), "%" PRId64, start_unix_us);
  if (symlink(text.data(), link) == 0) return start_unix_us;
  return errno == EEXIST ? ReadStart(link) : 0;
}

// One of the runs that a job's name may have: the first round is NAME, and the second NAME-2. The
// functions leave the path that they used in `scratch`.
class JobRound {
 public:
  JobRound(const PathBuffer& run, const JobIdentity& identity, int number, PathBuffer& scratch)
      : run_(run), identity_(identity), scratch_(scratch) {
    if (number > 1) std::snprintf(suffix_.data(), suffix_.size(), "-%d", number);
  }

  bool Name(const char* folder = "", const char* file = "") const {
    const int out_length = static_cast<int>(FileName(run_.data()) - run_.data());
    return FormatPath(scratch_, "%.*s%s%s%s%s%s%s", out_length, run_.data(), identity_.job.data(),
                      suffix_.data(), *folder != '\0' ? "/" : "", folder, *file != '\0' ? "/" : "",
                      file);
  }

  bool Exists() const { return Name() && access(scratch_.data(), F_OK) == 0; }
  int64_t Holder(const char* claim) const {
    return Name(kRankClaimFolder, claim) ? ReadStart(scratch_.data()) : 0;
  }
  int64_t Claim(const char* claim) const {
    return Name(kRankClaimFolder, claim) ? ClaimLink(scratch_.data(), identity_.start_unix_us) : 0;
  }

 private:
  const PathBuffer& run_;
  const JobIdentity& identity_;
  PathBuffer& scratch_;
  std::array<char, 16> suffix_{};
};

// Creates the folder `run`. For a rank of a job, it instead changes `run` to the job's shared run
// in the same parent folder. If the claim cannot be made, the rank keeps a run of its own.
inline bool EnterRun(PathBuffer& run, const JobIdentity& identity, PathBuffer& scratch) {
  if (identity.job[0] == '\0') return CreateRunFolder(run);
  // A process that began without a rank claims the one that it has by now, unless a relative has
  // joined a run already. Either way it then takes what places it can, to keep a later job out.
  JobIdentity::Name host{};
  NameHostClaim(host);
  const bool began_without_rank = std::strcmp(host.data(), identity.rank_claim.data()) == 0;
  JobIdentity::Name claim = identity.rank_claim;
  if (began_without_rank) NameRankClaim(claim);
  std::array<char, 32> family{};
  std::snprintf(family.data(), family.size(), "%s%" PRId64, kFamilyPrefix, identity.start_unix_us);
  const auto join = [&](const JobRound& round) {
    if (began_without_rank) {
      for (const char* link : {family.data(), claim.data(), host.data()}) round.Claim(link);
    }
    return round.Name() && FormatPath(run, "%s", scratch.data());
  };
  for (int number = 1; began_without_rank; ++number) {
    const JobRound round(run, identity, number, scratch);
    if (!round.Exists()) break;
    if (round.Holder(family.data()) != 0) return join(round);
  }

  const bool may_be_late = StartsWith(claim.data(), kWorkerClaimPrefix);
  for (int number = 1;; ++number) {
    const JobRound round(run, identity, number, scratch);
    if (!round.Name() || !CreateRunFolder(scratch)) break;
    // In an output folder that a team shares, a run of this name may be another user's.
    if (access(scratch.data(), R_OK | X_OK) != 0) continue;
    if (!round.Name(kRankClaimFolder) || !CreateRunFolder(scratch)) break;
    const int64_t started = round.Claim(kJobStartName);
    if (started == 0) break;
    if (std::abs(identity.start_unix_us - started) > kMaxStartSpreadUs && !may_be_late) continue;
    const int64_t holder = round.Claim(claim.data());
    if (holder == 0) break;
    if (holder == identity.start_unix_us) return join(round);
  }
  return CreateRunFolder(run);
}

}  // namespace vramtrace::protocol

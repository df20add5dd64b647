// The settings of this process, read once, before the program can change its environment or its
// directory.
#pragma once

#include <array>
#include <cstdint>

#include "host/job.h"

namespace vramtrace::shim {

struct Config {
  protocol::PathBuffer run;  // The run's folder, absolute. Empty if it could not be named.
  protocol::JobIdentity job_identity;
  const char* ring_dir;       // VRAMTRACE_RING_DIR made absolute, or null.
  protocol::PathBuffer mine;  // The patterns of --mine, separated by colons.
  int32_t rank;
  int64_t loaded_unix_us;
  uint64_t ring_bytes;
  uint64_t max_backlog;
  bool native_stacks;
  bool operators;
  bool check_stacks;
  bool keepers;
  uint64_t long_walk_us;
  bool keeps_command;
  bool began_run;    // This process named the run, and did not inherit it.
  bool ranges;       // Whether NVTX and ROCTX ranges are recorded.
  bool launched;     // A launcher on this host started the run.
  int32_t launcher;  // The launcher's pid if it was this process's parent at the start, or else 0.

  // The name of a variable that was ignored because it is not a size, or null. The warning waits
  // until the process starts to record.
  const char* bad_size_variable;
  bool has_bad_keeper_time;

  // The NAME=VALUE entries that a late shim would have set. It leaves the environment alone, since
  // other threads may be reading it.
  std::array<const char*, 6> late_variables;
};

// Reads the settings. Unless a run was inherited, it names a new one and passes that on through the
// environment. It creates no file. `out` takes the place of VRAMTRACE_OUT.
void LoadConfig(const char* out = nullptr);

extern constinit Config g_config;
inline const Config& config() { return g_config; }

}  // namespace vramtrace::shim

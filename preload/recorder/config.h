// The settings of this process, read once, before the program can change its environment or its
// directory.
#pragma once

#include <cstdint>

#include "host/job.h"

namespace vramtrace::shim {

struct Config {
  protocol::PathBuffer run;  // Absolute. Empty if it has no usable name.
  protocol::JobIdentity job_identity;
  const char* ring_dir;       // Absolute, or null.
  protocol::PathBuffer mine;  // Patterns, separated by colons.
  int32_t rank;
  int64_t loaded_unix_us;
  uint64_t ring_bytes;
  uint64_t max_backlog;
  bool native_stacks;
  bool operators;
  bool check_stacks;
  bool keeps_command;
  bool began_run;    // No other program of the run is older.
  bool ranges;       // NVTX's and ROCTX's.
  bool launched;     // By a launcher on this host.
  int32_t launcher;  // Its pid, if it was this program's parent at the start, or else 0.

  // Why a setting was ignored, or null. It is told only if the process comes to record.
  const char* bad_size_variable;
};

// Names a new run unless one was inherited, and passes it on through the environment.
// Creates no file.
void LoadConfig();

extern constinit Config g_config;
inline const Config& config() { return g_config; }

}  // namespace vramtrace::shim

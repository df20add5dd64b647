// The settings of this process, read once, before the program can change its environment or its
// directory.
#pragma once

#include <cstdint>

#include "protocol/run_folder.h"

namespace vramtrace::shim {

struct Config {
  protocol::PathBuffer run;  // Absolute. Empty if it has no usable name.
  uint64_t ring_bytes;
  uint64_t max_backlog;
  bool native_stacks;
  bool launched;

  // Why a setting was ignored, or null. It is told only if the process comes to record.
  const char* bad_size_variable;
};

// Names a new run unless one was inherited, and passes it on through the environment.
// Creates no file.
void LoadConfig();

extern constinit Config g_config;
inline const Config& config() { return g_config; }

}  // namespace vramtrace::shim

// Finds out whether tracing works here by tracing: a native block, a Python line and a tensor. None
// of them is on a GPU.
#pragma once

#include <optional>
#include <string>

#include "command/command_line.h"

namespace vramtrace {

// The command that a trial runs. `vramtrace --trial RUNS PROGRAM...` is `run` without the summary.
// With no arguments, it is the native program that gets traced.
inline constexpr const char* kTrialCommand = "--trial";
int TrialCommand(CommandLine& line);

struct Trial {
  std::optional<bool> works = {};  // Empty if there is nothing of this kind to trace.
  std::string version = {};
  std::string problem = {};
};

struct Trials {
  Trial native;
  Trial python;
  Trial torch;
  std::string python_path;
  std::string torch_backend;  // "cuda", "rocm", "metal" or "cpu": what it was built for.
  std::optional<bool> torch_sees_gpu;
};

// Throws an Error if there is no such program.
void CheckPython(const std::string& python);

// Without `python`, tries that of the virtual environment that we are in, or else python3.
Trials TryTracing(const std::optional<std::string>& python);

}  // namespace vramtrace

// The logs of a run: one for each process and device.
#pragma once

#include <string>

#include "analysis/analysis.h"
#include "log/device_log.h"

namespace vramtrace {

inline constexpr std::string_view kLogSuffix = "-gpu_mem_track.txt";

// "2026-03-01_14-05-09-pid41-cuda0-gpu_mem_track.txt"
std::string LogFileName(const Path& trace, const ProcessInfo& process, Device device);

// The log of each selected process and device in turn, each under its name if there are several.
void PrintLogs(const Analysis& analysis, LogOptions options, const DeviceLog::Output& output);

}  // namespace vramtrace

// One device of one process, and which of a run's matters most.
#pragma once

#include <cstdint>
#include <optional>

#include "analysis/analysis.h"

namespace vramtrace {

struct ProcessDevice {
  const Tally& tally() const { return (*account)[layer]; }
  uint64_t peak() const { return tally().totals().peak_bytes; }
  const Replay& replay() const { return *process->replay; }

  const ProcessAnalysis* process;
  Device device;
  const Account* account;
  Layer layer;
};

// The GPU with the highest peak, with managed memory as one of them, or else the CPU.
std::optional<ProcessDevice> Heaviest(const ProcessAnalysis& process, Layer layer);
std::optional<ProcessDevice> Heaviest(const Analysis& analysis);

// The device that the process failed on, or else its heaviest.
std::optional<ProcessDevice> MostPressed(const ProcessAnalysis& process);

std::optional<ProcessDevice> FirstOutOfMemory(const Analysis& analysis);

// The device on which a region did most: the GPU whose use rose most, or else the CPU.
Device BusiestDevice(const Region& region);

}  // namespace vramtrace

// Saves a replay and its first pass for a checkpoint, and begins a replay at one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "analysis/analysis.h"
#include "symbols/annotator.h"

namespace vramtrace {

// `reader` has fed `process`, and is between two chunks.
std::string SaveState(ProcessReader& reader, const ProcessAnalysis& process);

// Brings a new reader and an unread process to the last sound checkpoint that is earlier than
// `before_us`, and than the mark at which the replay is to stop. If there is none, they stay at the
// trace's start or, if that is gone, go to its first checkpoint. Returns the one that was loaded.
//
// A checkpoint has its blocks' lines as the run's own --mine chose them. With other patterns it is
// used only in a thinned trace, and the replay then takes on the run's.
std::optional<Checkpoint> Resume(ProcessReader& reader, ProcessAnalysis& process,
                                 uint64_t before_us = UINT64_MAX);

// Brings a new reader and its annotator to the last sound checkpoint, if there is one.
void ResumeReading(TraceReader& reader, Annotator& annotator);

}  // namespace vramtrace

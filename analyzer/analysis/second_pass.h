// Replays a process again, for the questions that need what the first pass found: where its peak
// is, or which are its steps.
#pragma once

#include <functional>

#include "analysis/analysis.h"

namespace vramtrace {

// Feeds the process's records to a new replay, up to the same mark. It stops quietly at an error
// that the first pass met too, since a note tells of that.
void ReadAgain(const ProcessAnalysis& process, Symbolizer& symbolizer, Replay& replay,
               const ProcessReader::OnBytesRead& on_bytes_read = {});

// Gives the changes and marks that the first pass saw, and none that a running process has added
// since. Ids of sites, stacks and shapes are those of `process.replay`.
void ReplayAgain(const Analysis& analysis, const ProcessAnalysis& process,
                 const std::function<void(const Change&)>& on_change,
                 const std::function<void(const Mark&)>& on_mark = {});

}  // namespace vramtrace

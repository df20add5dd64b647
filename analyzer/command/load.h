// Finds and analyzes the run that a user has named, with a clear error if it lacks what they ask
// for.
#pragma once

#include <optional>
#include <string>

#include "analysis/moment.h"

namespace vramtrace {

// An empty path is the newest run in the default folder.
Run FindNamedRun(const std::string& path);

// Throws if the selection or the moment matches nothing in a run that has something.
Analysis Load(const Run& run, const Selection& selection, const std::optional<Moment>& moment = {});

// Throws if the moment is an out-of-memory, and no selected device has one.
void RequireMoment(const Analysis& analysis, const Moment& moment);

}  // namespace vramtrace

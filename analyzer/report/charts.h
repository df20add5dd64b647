#pragma once

#include "report/subject.h"
#include "report/tables.h"

namespace vramtrace::report {

// One subject's timeline, flame graphs, lines and segments. It takes two replays.
Json Charts(const Subject& subject, Tables& tables);

}  // namespace vramtrace::report

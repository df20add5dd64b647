// `vramtrace --serve`: the process that the Python package starts to ask about itself.
#pragma once

#include "client/answers.h"

namespace vramtrace {

// Answers the Python package's questions about the process that writes `trace`: one line of JSON on
// standard output for each on standard input, until that ends. It detaches first, so that the
// process's wait() never sees it. Returns the exit status.
int ServeClient(const Path& trace, SummaryWriter write_summary);

}  // namespace vramtrace

#pragma once

#include <string>

#include "top/job.h"

namespace vramtrace::top {

struct Options {
  bool by_growth = false;
  bool once = false;
};

// On a terminal, shows the job until it ends or the user quits. Returns the last screen; anywhere
// else that is the only one.
std::string Show(Job& job, const Options& options);

}  // namespace vramtrace::top

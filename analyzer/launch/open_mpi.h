// Gets the shim to the ranks that Open MPI's mpirun starts on other hosts, which begin with a fresh
// environment.
#pragma once

#include "launch/injection.h"

namespace vramtrace {

// If the command is mpirun, makes it pass on the injection's variables and every VRAMTRACE_
// setting. Does nothing if the user has a list of variables for mpirun that would conflict.
void ReachOtherHosts(Injection& injection);

}  // namespace vramtrace

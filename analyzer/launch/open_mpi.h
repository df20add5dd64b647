#pragma once

#include "launch/injection.h"

namespace vramtrace {

// Open MPI's mpirun starts ranks on other hosts with a fresh environment. If the command is mpirun,
// this has it pass on the injection's variables and our settings.
void ReachOtherHosts(Injection& injection);

}  // namespace vramtrace

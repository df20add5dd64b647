// Where the parts of this installation are.
#pragma once

#include "base/file.h"

namespace vramtrace {

// Throws an Error if it is not there.
Path InstalledShim();

Path InstalledCommand();

}  // namespace vramtrace

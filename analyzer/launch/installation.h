// Finds the parts of this installation, relative to the running executable. cmake/install.cmake has
// the layout.
#pragma once

#include "base/file.h"

namespace vramtrace {

// Throws an Error if the shim is not there.
Path InstalledShim();

Path InstalledCommand();

// The folder that holds the Python package. Throws an Error if it is not there.
Path InstalledPythonPath();

}  // namespace vramtrace

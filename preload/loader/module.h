// Includes the platform's view of loaded modules. Both give LoadedModule, VisitModuleAt and InShim.
#pragma once

#ifdef __APPLE__
#include "loader/dyld_module.h"
#else
#include "loader/elf_module.h"
#endif

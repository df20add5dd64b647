// What both loaders tell of their modules: LoadedModule, VisitModuleAt, InShim and LookupGuard.
#pragma once

#ifdef __APPLE__
#include "loader/dyld_module.h"
#else
#include "loader/elf_module.h"
#endif

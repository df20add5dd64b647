# Starting in a process that is already running.
add_shim_layer(
  LINKS shim_hooks_cupy shim_hooks_gpu shim_hooks_torch
  LINUX_SOURCES
    adoption.cc
    driver_pointers.cc
    imports.cc
    start.cc)

# The blocks of CuPy's memory pools.
add_shim_layer(
  LINKS shim_events
  LINUX_SOURCES
    arrays.cc
    memory_hook.cc
    python_api.cc)

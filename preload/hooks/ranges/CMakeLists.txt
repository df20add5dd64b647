# The marks and ranges of NVTX and ROCTX.
add_shim_layer(
  LINKS shim_events
  LINUX_SOURCES
    nvtx_calls.cc
    nvtx_injection.cc
    nvtx_names.cc
    owner.cc
    roctx.cc
  EXPORTS
    roctx* getenv)

# CUDA's driver and runtime, and HIP.
add_shim_layer(
  LINKS shim_events
  LINUX_SOURCES
    array_size.cc
    arrays.cc
    contexts.cc
    cuda_driver.cc
    cuda_runtime.cc
    device_identity.cc
    driver_call.cc
    graphs.cc
    hip.cc
    hook_table.cc
    imports.cc
    linear_memory.cc
    queries.cc
    resolvers.cc
    stream_ordered.cc
    virtual_memory.cc
  EXPORTS
    cu* hip*)

# XLA's allocator, as JAX and TensorFlow have it.
add_shim_layer(
  LINKS shim_events
  LINUX_SOURCES
    allocator.cc
    jax.cc
    jax_shapes.cc
    open_call.cc
    tensorflow.cc
  EXPORTS
    _ZN3tsl12BFCAllocator* TFE_Execute TF_SessionRun)

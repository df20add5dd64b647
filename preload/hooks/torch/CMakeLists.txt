# PyTorch's allocators, shapes, passes, autograd and operators.
add_shim_layer(
  LINKS shim_events
  LINUX_SOURCES
    autograd.cc
    blocks.cc
    operators.cc
    passes.cc
    pinned.cc
    shapes.cc
  EXPORTS
    _ZN2at* _ZN3c10* _ZN5torch*)

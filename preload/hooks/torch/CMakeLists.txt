# PyTorch's allocators, shapes, models, autograd and operators.
add_shim_layer(
  LINKS shim_events
  LINUX_SOURCES
    autograd.cc
    blocks.cc
    members.cc
    operators.cc
    passes.cc
    pinned.cc
    python_objects.cc
    saved.cc
    shapes.cc
  EXPORTS
    _ZN2at* _ZN3c10* _ZN5torch*)

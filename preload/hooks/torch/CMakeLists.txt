# PyTorch's allocators, shapes, models, autograd and operators.
add_shim_layer(
  LINKS shim_keepers
  LINUX_SOURCES
    autograd.cc
    blocks.cc
    keepers.cc
    members.cc
    operators.cc
    passes.cc
    pinned.cc
    python_objects.cc
    release_check.cc
    saved.cc
    shapes.cc
  EXPORTS
    _Z16THPVariable_Wrap* _ZN2at* _ZN3c10* _ZN5torch*)

add_shim_layer(
  LINKS shim_stacks
  SOURCES
    record_event.cc
    shape_view.cc
  LINUX_SOURCES
    shape_hint.cc)

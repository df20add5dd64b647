add_shim_layer(
  LINKS shim_stacks
  SOURCES
    members.cc
    record_event.cc
    segments.cc
    shape_view.cc
  LINUX_SOURCES
    shape_hint.cc)

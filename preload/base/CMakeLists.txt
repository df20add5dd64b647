add_shim_layer(
  LINKS host
  SOURCES
    intern_table.cc
    signal_hold.cc
    slow_lock.cc
    system.cc
  LINUX_SOURCES
    readable_linux.cc
    side_stack_linux.cc
  DARWIN_SOURCES
    readable_darwin.cc
    side_stack_darwin.cc)

compile_without_lto(side_stack_linux.cc)

# What programs call on purpose: vramtrace.h and the Python package.
add_shim_layer(
  LINKS shim_events
  SOURCES
    public_header.cc
    python_package.cc
  EXPORTS
    vramtrace_*)

set(public_headers ${PROJECT_SOURCE_DIR}/preload/include)
target_include_directories(shim_hooks_api PUBLIC ${public_headers})
configure_file(${public_headers}/vramtrace.h ${PROJECT_BINARY_DIR}/include/vramtrace.h COPYONLY)

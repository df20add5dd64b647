add_shim_layer(
  LINKS shim_recorder
  SOURCES
    native_stack.cc
    operator_stack.cc
    python_code.cc
    python_collector.cc
    python_lines.cc
    python_runtime.cc
    python_stack.cc
    stack_cache.cc
    stack_check.cc
  LINUX_SOURCES
    libunwind.cc
    unwinder_linux.cc
  DARWIN_SOURCES
    frame_records.cc
    unwinder_darwin.cc)

if(APPLE)
  return()
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_sources(shim_stacks PRIVATE call_frames_x86_64.cc)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_sources(shim_stacks PRIVATE call_frames_aarch64.cc frame_records.cc)
else()
  message(FATAL_ERROR "vramtrace runs on x86_64 and aarch64, not on ${CMAKE_SYSTEM_PROCESSOR}.")
endif()

# Only the header: the shim opens the library at run time.
find_path(LIBUNWIND_INCLUDE_DIR libunwind-common.h REQUIRED)
target_include_directories(shim_stacks SYSTEM PRIVATE ${LIBUNWIND_INCLUDE_DIR})

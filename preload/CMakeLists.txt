add_library(vramtrace_protocol INTERFACE)
target_include_directories(vramtrace_protocol INTERFACE .)
target_link_libraries(vramtrace_protocol INTERFACE host)

add_library(vramtrace_shim SHARED
  base/intern_table.cc
  base/signal_hold.cc
  base/slow_lock.cc
  base/system.cc
  hooks/metal_devices.cc
  hooks/metal_events.cc
  hooks/metal_live_set.cc
  hooks/metal_methods.cc
  hooks/objc_block.cc
  hooks/objc_runtime.cc
  recorder/collector_process.cc
  recorder/config.cc
  recorder/definitions.cc
  recorder/directories.cc
  recorder/process_files.cc
  recorder/recorder.cc
  recorder/ring_chain.cc
  stacks/native_stack.cc
  stacks/operator_stack.cc
  stacks/python_code.cc
  stacks/python_lines.cc
  stacks/python_runtime.cc
  stacks/python_stack.cc
  stacks/stack_cache.cc
  stacks/stack_check.cc)
add_subdirectory(hooks)
target_link_libraries(vramtrace_shim PRIVATE vramtrace_protocol ${CMAKE_DL_LIBS} Threads::Threads)

# A preloaded libstdc++ would shadow the newer one that PyTorch needs, so this links as C. The unwind
# tables let the program's exceptions pass through the hooks. It is never sanitized: it has to load
# into programs that are not.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
set_target_properties(vramtrace_shim PROPERTIES
  OUTPUT_NAME vramtrace
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINKER_LANGUAGE C
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(vramtrace_shim PRIVATE
  -fno-exceptions -fno-rtti -fno-threadsafe-statics -fasynchronous-unwind-tables)

if(APPLE)
  include(${PROJECT_SOURCE_DIR}/cmake/shim_darwin.cmake)
else()
  include(${PROJECT_SOURCE_DIR}/cmake/shim_linux.cmake)
endif()

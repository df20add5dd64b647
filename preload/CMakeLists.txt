add_library(vramtrace_protocol INTERFACE)
target_include_directories(vramtrace_protocol INTERFACE .)

# Only the header: the shim opens the library at run time.
find_path(LIBUNWIND_INCLUDE_DIR libunwind-common.h REQUIRED)

add_library(vramtrace_shim SHARED
  base/intern_table.cc
  base/slow_lock.cc
  base/system.cc
  hooks/dlsym.cc
  hooks/process_end.cc
  hooks/sanitizer.cc
  loader/elf_module.cc
  loader/real_function.cc
  recorder/collector_process.cc
  recorder/config.cc
  recorder/definitions.cc
  recorder/process_files.cc
  recorder/recorder.cc
  recorder/ring_chain.cc
  stacks/native_stack.cc
  stacks/python_code.cc
  stacks/python_runtime.cc
  stacks/python_stack.cc
  stacks/stack_cache.cc
  stacks/unwinder.cc)
add_subdirectory(hooks)
target_link_libraries(vramtrace_shim PRIVATE vramtrace_protocol ${CMAKE_DL_LIBS} Threads::Threads)
target_include_directories(vramtrace_shim SYSTEM PRIVATE ${LIBUNWIND_INCLUDE_DIR})

# A preloaded libstdc++ would shadow the newer one that PyTorch needs, so this links as C. The unwind
# tables let the program's exceptions pass through the hooks. It is never sanitized: it has to load
# into programs that are not.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
set_target_properties(vramtrace_shim PROPERTIES
  OUTPUT_NAME vramtrace
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINKER_LANGUAGE C
  INTERPROCEDURAL_OPTIMIZATION ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_compile_options(vramtrace_shim PRIVATE
  -fno-exceptions -fno-rtti -fno-threadsafe-statics -fasynchronous-unwind-tables
  -fno-plt -ftls-model=initial-exec -fno-semantic-interposition -U_GLIBCXX_ASSERTIONS)
# Link-time optimization does not see what top-level assembly refers to.
set_source_files_properties(hooks/dlsym.cc PROPERTIES COMPILE_OPTIONS -fno-lto)
target_link_options(vramtrace_shim PRIVATE
  -static-libgcc $<$<CXX_COMPILER_ID:GNU>:-flto-partition=one>
  LINKER:--as-needed,-z,defs,-z,now,-z,nodelete,-Bsymbolic-functions
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

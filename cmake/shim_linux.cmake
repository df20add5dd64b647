# The shim's sources and options for Linux. Paths are relative to preload/.
target_sources(vramtrace_shim PRIVATE
  base/side_stack_linux.cc
  hooks/chdir.cc
  hooks/deep_binding.cc
  hooks/dlopen.cc
  hooks/dlsym.cc
  hooks/exec.cc
  hooks/fork.cc
  hooks/metal_linux.cc
  hooks/process_end.cc
  hooks/sanitizer.cc
  hooks/shell.cc
  hooks/signals.cc
  loader/elf_module.cc
  loader/forked_loader.cc
  loader/module_list.cc
  loader/real_function.cc
  recorder/child_environment.cc
  recorder/os_linux.cc
  recorder/spawn_linux.cc
  stacks/libunwind.cc
  stacks/unwinder_linux.cc)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_sources(vramtrace_shim PRIVATE stacks/call_frames_x86_64.cc)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_sources(vramtrace_shim PRIVATE stacks/call_frames_aarch64.cc stacks/frame_records.cc)
  target_compile_options(vramtrace_shim PRIVATE -fno-omit-frame-pointer)
else()
  message(FATAL_ERROR "vramtrace runs on x86_64 and aarch64, not on ${CMAKE_SYSTEM_PROCESSOR}.")
endif()

# Only the header: the shim opens the library at run time.
find_path(LIBUNWIND_INCLUDE_DIR libunwind-common.h REQUIRED)
target_include_directories(vramtrace_shim SYSTEM PRIVATE ${LIBUNWIND_INCLUDE_DIR})

set_target_properties(vramtrace_shim PROPERTIES
  INTERPROCEDURAL_OPTIMIZATION ON
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_compile_options(vramtrace_shim PRIVATE
  -fno-plt -ftls-model=initial-exec -fno-semantic-interposition -U_GLIBCXX_ASSERTIONS)
# Link-time optimization does not see what top-level assembly refers to.
set_source_files_properties(base/side_stack_linux.cc hooks/dlopen.cc hooks/dlsym.cc
  PROPERTIES COMPILE_OPTIONS -fno-lto)
target_link_options(vramtrace_shim PRIVATE
  -static-libgcc $<$<CXX_COMPILER_ID:GNU>:-flto-partition=one>
  LINKER:--as-needed,-z,defs,-z,now,-z,nodelete,-Bsymbolic-functions
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

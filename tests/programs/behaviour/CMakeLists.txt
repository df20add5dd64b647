# Programs that do what a preloaded library could disturb.
include_directories(${PROJECT_BINARY_DIR}/include)
include_directories(SYSTEM ${CUDA12_ROOT}/include)
add_compile_options(-fno-optimize-sibling-calls)

foreach(name daemonises deep_stack first_process forks_among_threads jumps_from_fault pending_cancel
             reports_signals small_stacks starts_child times_out walks_modules)
  test_program(${name} ${name}.cc simgpu_runtime12)
endforeach()
set_target_properties(jumps_from_fault PROPERTIES ENABLE_EXPORTS ON)
test_program(versioned_lookup versioned_lookup.cc)
# Binding a function late takes more stack than the shim does.
target_link_options(small_stacks PRIVATE LINKER:-z,now)

function(search_in target folder)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH ${folder} BUILD_WITH_INSTALL_RPATH ON)
endfunction()

# These have an RPATH, so that they find the simulated GPU with no LD_LIBRARY_PATH.
test_program(starts_child_sanitized starts_child.cc simgpu_runtime12 -fsanitize=address)
foreach(name starts_child starts_child_sanitized)
  search_in(${name} ${PROJECT_BINARY_DIR}/simgpu)
  target_link_options(${name} PRIVATE LINKER:--disable-new-dtags)
endforeach()

foreach(name locks_around_fork outside_main)
  add_library(${name}_library SHARED ${name}.cc)
  target_compile_definitions(${name}_library PRIVATE LIBRARY)
  target_link_libraries(${name}_library PUBLIC simgpu_runtime12)
  test_program(${name} ${name}.cc ${name}_library)
  search_in(${name} $ORIGIN)
  target_link_options(${name} PRIVATE LINKER:--no-as-needed)
endforeach()

add_library(interposer SHARED interposer.cc)
target_compile_options(interposer PRIVATE -g0)
test_program(leaves_hook leaves_hook.cc interposer simgpu_runtime12)
search_in(leaves_hook $ORIGIN)
target_link_options(leaves_hook PRIVATE LINKER:--no-as-needed)

add_library(interposers_helper SHARED delegating_interposer.cc)
target_compile_definitions(interposers_helper PRIVATE HELPER)
target_link_libraries(interposers_helper PRIVATE simgpu_driver)
# Its tail calls leave no frame of its own on the stack.
add_library(delegating_interposer SHARED delegating_interposer.cc)
target_compile_options(delegating_interposer PRIVATE -foptimize-sibling-calls)
target_link_libraries(delegating_interposer PRIVATE interposers_helper simgpu_runtime12)
search_in(delegating_interposer $ORIGIN)

test_program(loading_host loading_host.cc)
set_target_properties(loading_host PROPERTIES ENABLE_EXPORTS ON)
search_in(loading_host $ORIGIN)
foreach(kind shared static without_gpu)
  add_library(loaded_${kind} MODULE loaded_library.cc)
endforeach()
target_link_libraries(loaded_shared PRIVATE simgpu_runtime12)
target_link_libraries(loaded_static PRIVATE simgpu_static_runtime12)
target_link_options(loaded_static PRIVATE LINKER:--exclude-libs,ALL)
target_compile_definitions(loaded_without_gpu PRIVATE WITHOUT_GPU)

# This stand-in for a newer libstdc++ has its own folder, which only needs_newer_runtime searches.
add_library(newer_runtime SHARED newer_runtime.c)
target_compile_definitions(newer_runtime PRIVATE RUNTIME)
set_target_properties(newer_runtime PROPERTIES
  OUTPUT_NAME stdc++ SUFFIX .so.6 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs/newer)
add_library(needs_newer_runtime MODULE newer_runtime.c)
target_link_libraries(needs_newer_runtime PRIVATE newer_runtime)
search_in(needs_newer_runtime $ORIGIN/newer)

function(untraceable name names)
  test_program(${name} untraceable.c ${ARGN})
  target_compile_definitions(${name} PRIVATE NAMES="${names}")
endfunction()
untraceable(static_tool nothing -static)
untraceable(static_gpu_program libcuda.so.1 -static-pie)
untraceable(dynamic_gpu_program libcuda.so.1)

get_directory_property(targets BUILDSYSTEM_TARGETS)
add_custom_target(behaviour_programs DEPENDS ${targets})

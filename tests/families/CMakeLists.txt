# Programs that call every family of memory functions. Like those of tests/programs, they find the
# vendor's libraries through LD_LIBRARY_PATH.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
set(CMAKE_SKIP_BUILD_RPATH ON)
include_directories(. ../programs ../simgpu)
# They call deprecated functions on purpose, and are quicker built than run.
add_compile_options(-g1 -O0 -Wno-deprecated-declarations)

set(sources arrays blocks calls contexts graphs main pools sharing virtual_memory)
list(TRANSFORM sources REPLACE "(.+)" "random/\\1.cc")
foreach(major 12 13)
  add_library(random_cuda${major} OBJECT ${sources})
  target_include_directories(random_cuda${major} SYSTEM PRIVATE ${CUDA${major}_ROOT}/include)
  set(objects $<TARGET_OBJECTS:random_cuda${major}>)
  test_program(random_calls_cuda${major} ${objects} simgpu_runtime${major} simgpu_driver)
  test_program(random_calls_cuda${major}_static ${objects} simgpu_static_runtime${major} simgpu_driver)
endforeach()
foreach(major 5 6)
  test_program(random_calls_rocm${major} "${sources}" simgpu_hip${major})
  target_compile_definitions(random_calls_rocm${major} PRIVATE HIP)
endforeach()

# One small program for each family, which runs on real hardware too. CUDA 12's shared runtime suits
# the most drivers, and a static runtime is seen only where it calls the driver.
foreach(family arrays entry_points graphs host_memory ipc pitched pools resets virtual_memory)
  test_program(${family}_cuda12 ${family}.cc simgpu_runtime12 simgpu_driver)
  add_library(${family}_cuda13 OBJECT ${family}.cc)
  target_include_directories(${family}_cuda13 SYSTEM PRIVATE ${CUDA13_ROOT}/include)
  set(object $<TARGET_OBJECTS:${family}_cuda13>)
  test_program(${family}_static_simulated ${object} simgpu_static_runtime13 simgpu_driver)
  test_program(${family}_static_nvidia ${object} nvidia_static_runtime simgpu_driver)
  foreach(major 5 6)
    if(family STREQUAL entry_points OR (family STREQUAL graphs AND major EQUAL 5))
      continue()
    endif()
    test_program(${family}_rocm${major} ${family}.cc simgpu_hip${major})
    target_compile_definitions(${family}_rocm${major} PRIVATE HIP)
  endforeach()
endforeach()

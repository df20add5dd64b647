# Programs that fill the ring, run for long or die.
foreach(name bursts closes_descriptors doomed fast_path lifecycle many_threads)
  test_program(${name} ${name}.cc simgpu_runtime12)
endforeach()
test_program(served served.cc)
target_include_directories(served PRIVATE ${PROJECT_BINARY_DIR}/include)
set_target_properties(fast_path PROPERTIES ENABLE_EXPORTS ON)

add_library(no_shared_mappings MODULE no_shared_mappings.cc)
target_link_libraries(no_shared_mappings PRIVATE ${CMAKE_DL_LIBS})

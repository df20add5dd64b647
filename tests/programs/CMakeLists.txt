# Programs that the end-to-end tests trace. They find their runtime through LD_LIBRARY_PATH, so one
# binary serves the simulated GPU and the vendor's library alike.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
set(CMAKE_SKIP_BUILD_RPATH ON)
add_compile_options(-g)

add_library(nvidia_static_runtime INTERFACE)
target_include_directories(nvidia_static_runtime SYSTEM INTERFACE ${CUDA13_ROOT}/include)
target_link_libraries(nvidia_static_runtime INTERFACE ${CUDA13_ROOT}/lib64/libcudart_static.a rt)

function(test_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN} ${CMAKE_DL_LIBS} Threads::Threads)
endfunction()

# metal/ and ports/ are built with other settings, so the top-level file adds them.
foreach(subject behaviour families hardware jobs late marks native recording stacks verdicts views)
  add_subdirectory(${subject})
endforeach()

# It finds its runtime through LD_LIBRARY_PATH: NVIDIA's, or the simulated GPU's.
add_executable(solver solver.cc)
target_link_libraries(solver PRIVATE simgpu_runtime12)
target_compile_options(solver PRIVATE -g)
set_target_properties(solver PROPERTIES SKIP_BUILD_RPATH ON)

# Programs with one classic fault each.
test_program(forgetful_solver forgetful_solver.cc simgpu_runtime12)
test_program(patterns patterns.cc simgpu_runtime12)

test_program(holders holders.cc simgpu_runtime12)
test_program(hip_holders holders.cc simgpu_hip)
target_compile_definitions(hip_holders PRIVATE HIP)
add_library(holder MODULE holders.cc)
target_link_libraries(holder PRIVATE simgpu_runtime12)
target_compile_definitions(holder PRIVATE LIBRARY)

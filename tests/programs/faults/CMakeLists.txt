# Programs with one classic fault each.
test_program(forgetful_solver forgetful_solver.cc simgpu_runtime12)
test_program(patterns patterns.cc simgpu_runtime12)

test_program(shared_helper shared_helper.cc simgpu_runtime12)
add_library(tracer_state MODULE tracer_state.cc)

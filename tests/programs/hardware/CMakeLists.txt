# Programs of scripts/gpu-check, for the questions that only a real GPU can answer.
include_directories(.. ../families)
foreach(name call_times driver_facts fills_device holds_block multicast_import)
  test_program(${name} ${name}.cc simgpu_driver)
endforeach()
test_program(edge_data edge_data.cc simgpu_runtime13)
test_program(nvml_memory nvml_memory.cc)
target_include_directories(nvml_memory SYSTEM PRIVATE ${CUDA12_ROOT}/include)

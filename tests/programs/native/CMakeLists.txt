# C++ and CUDA programs that reach the allocator by every route.
foreach(name odd_stacks runtime_calls)
  test_program(${name} ${name}.cc simgpu_runtime12)
endforeach()
test_program(runtime_calls_13 runtime_calls.cc simgpu_runtime13)
test_program(runtime_calls_static_simulated runtime_calls.cc simgpu_static_runtime13)
test_program(runtime_calls_static_nvidia runtime_calls.cc nvidia_static_runtime)
test_program(runtime_calls_no_lines runtime_calls.cc simgpu_static_runtime13)
target_compile_options(runtime_calls_no_lines PRIVATE -g0)
test_program(runtime_calls_stripped runtime_calls.cc simgpu_runtime12)
target_link_options(runtime_calls_stripped PRIVATE -s)
test_program(runtime_calls_fixed_address runtime_calls.cc simgpu_runtime12)
target_compile_options(runtime_calls_fixed_address PRIVATE -fno-pie -fno-plt -O0)
target_link_options(runtime_calls_fixed_address PRIVATE -no-pie)
test_program(hip_calls runtime_calls.cc simgpu_hip)
target_compile_definitions(hip_calls PRIVATE HIP)

test_program(driver_calls driver_calls.cc simgpu_driver)
foreach(major 12 13)
  test_program(later_calls_cuda${major} later_calls.cc simgpu_runtime${major} simgpu_driver)
endforeach()
test_program(releases_at_exit releases_at_exit.cc simgpu_driver)
test_program(runtime_takes_wrappers runtime_takes_wrappers.cc simgpu_runtime13)
test_program(runtime_takes_wrappers_static runtime_takes_wrappers.cc nvidia_static_runtime)

test_program(plugin_host plugin_host.cc)
foreach(major 12 13)
  add_library(plugin${major} MODULE plugin.cc)
  target_link_libraries(plugin${major} PRIVATE simgpu_runtime${major})
endforeach()

# PTX for the oldest architecture that CUDA 13 has runs on every newer GPU.
foreach(level 0 2)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/thrust_vectors_O${level}.o)
  add_custom_command(OUTPUT ${object}
    COMMAND ${CUDA13_ROOT}/bin/nvcc -g -O${level} -arch=compute_75 -code=compute_75
            -c ${CMAKE_CURRENT_SOURCE_DIR}/thrust_vectors.cu -o ${object}
    DEPENDS thrust_vectors.cu ../expect.h)
  add_library(thrust_object${level} STATIC ${object})
  set_target_properties(thrust_object${level} PROPERTIES LINKER_LANGUAGE CXX)
endforeach()
file(CONFIGURE OUTPUT empty.cc CONTENT "")
test_program(thrust_shared empty.cc thrust_object2 simgpu_runtime13)
test_program(thrust_unoptimized empty.cc thrust_object0 simgpu_runtime13)
test_program(thrust_static_simulated empty.cc thrust_object2 simgpu_static_runtime13)
test_program(thrust_static_nvidia empty.cc thrust_object2 nvidia_static_runtime)
test_program(thrust_sanitized empty.cc thrust_object2 simgpu_runtime13 -fsanitize=address)

add_library(future_driver SHARED unknown_abi.cc)
target_compile_definitions(future_driver PRIVATE DRIVER)
test_program(unknown_abi unknown_abi.cc future_driver)

add_library(c10_hip MODULE rocm_torch.cc)
target_link_libraries(c10_hip PRIVATE simgpu_hip)

add_library(rare_driver SHARED rare_calls.cc)
target_compile_definitions(rare_driver PRIVATE DRIVER)
target_include_directories(rare_driver SYSTEM PUBLIC ${CUDA13_ROOT}/include)
test_program(rare_calls rare_calls.cc rare_driver)

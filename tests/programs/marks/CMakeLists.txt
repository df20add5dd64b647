test_program(marks marks.c simgpu_runtime12)
target_include_directories(marks PRIVATE ${PROJECT_BINARY_DIR}/include)
set_target_properties(marks PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(marks PRIVATE -Wpedantic)

test_program(nvtx_ranges nvtx_ranges.cc simgpu_runtime13)
add_library(nvtx_tool MODULE nvtx_tool.cc)
target_include_directories(nvtx_tool SYSTEM PRIVATE ${CUDA13_ROOT}/include)

add_library(roctx_library SHARED roctx_ranges.cc)
target_compile_definitions(roctx_library PRIVATE LIBRARY)
test_program(roctx_ranges roctx_ranges.cc roctx_library simgpu_hip)

add_library(ranged_library SHARED ranged_library.cc)
target_compile_definitions(ranged_library PRIVATE LIBRARY)
target_include_directories(ranged_library PUBLIC ${PROJECT_BINARY_DIR}/include)
target_link_libraries(ranged_library PUBLIC simgpu_runtime13 ${CMAKE_DL_LIBS})
test_program(calls_ranged_library ranged_library.cc ranged_library)

test_program(own_pool own_pool.c simgpu_runtime12)
target_include_directories(own_pool PRIVATE ${PROJECT_BINARY_DIR}/include)
set_target_properties(own_pool PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(own_pool PRIVATE -Wpedantic -fno-pie)
target_link_options(own_pool PRIVATE -no-pie)

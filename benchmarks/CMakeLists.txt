find_package(benchmark REQUIRED)

add_executable(native_pairs native_pairs.cc)
target_link_libraries(native_pairs PRIVATE simgpu_runtime12 benchmark::benchmark_main)

find_package(benchmark REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(native_pairs library_work.cc native_pairs.cc)
target_include_directories(native_pairs PRIVATE ${PROJECT_SOURCE_DIR}/preload/include)
target_link_libraries(native_pairs PRIVATE
  simgpu_runtime12 benchmark::benchmark nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

add_executable(analysis_churn analysis_churn.cc)
target_link_libraries(analysis_churn PRIVATE simgpu_runtime12)

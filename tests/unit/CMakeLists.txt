find_package(GTest REQUIRED)
include(GoogleTest)

# The shim's headers without its objects, which only a direct link would bring. Those hook libc, so
# the tests compile the few sources that they need.
add_library(shim_headers INTERFACE)
target_link_libraries(shim_headers INTERFACE shim_hooks_gpu)

add_library(hip_abi_test OBJECT vendor_abi_test.cc)
target_link_libraries(hip_abi_test PRIVATE shim_headers hip_headers GTest::gtest)

set(storage annotator_test.cc checkpoint_test.cc collect_test.cc fuzz_test.cc masking_test.cc packed_events_test.cc
  signal_deduplicator_test.cc trace_test.cc)
set(replay ledger_test.cc limits_test.cc log_test.cc out_of_memory_test.cc replay_test.cc
  sites_test.cc text_test.cc first_pass_test.cc groups_test.cc leaks_test.cc)
set(shim elf_module_test.cc event_clock_test.cc interning_test.cc ring_test.cc settings_test.cc)
foreach(group storage replay shim)
  set_source_files_properties(${${group}} PROPERTIES UNITY_GROUP ${group})
endforeach()

set(preload ${PROJECT_SOURCE_DIR}/preload)
set_source_files_properties(graph_layout_test.cc ${preload}/keepers/graph_layout.cc
  PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/preload/keepers/include)
add_executable(unit_tests ${storage} ${replay} ${shim}
  graph_layout_test.cc
  monitor_test.cc
  vendor_abi_test.cc
  $<TARGET_OBJECTS:hip_abi_test>
  ${preload}/base/intern_table.cc
  ${preload}/base/readable_linux.cc
  ${preload}/base/system.cc
  ${preload}/hooks/gpu/array_size.cc
  ${preload}/keepers/graph_layout.cc
  ${preload}/loader/elf_module.cc
  ${preload}/stacks/stack_cache.cc)
compile_in_groups(unit_tests)
target_compile_definitions(unit_tests PRIVATE STORED_TRACES="${PROJECT_SOURCE_DIR}/tests/traces")
target_include_directories(unit_tests SYSTEM PRIVATE ${CUDA13_ROOT}/include)
# Not every toolkit has NVML's header.
target_compile_options(unit_tests PRIVATE -idirafter${CUDA12_ROOT}/include)
target_link_libraries(unit_tests PRIVATE fuzz_targets shim_headers vramtrace_analyzer GTest::gmock_main)
target_precompile_headers(unit_tests PRIVATE
  <absl/container/flat_hash_map.h> <fmt/format.h> <gmock/gmock.h> <filesystem> <variant>)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

find_package(GTest REQUIRED)
include(GoogleTest)

add_library(hip_abi_test OBJECT vendor_abi_test.cc)
target_link_libraries(hip_abi_test PRIVATE vramtrace_protocol hip_headers GTest::gtest)

set(preload ${PROJECT_SOURCE_DIR}/preload)
add_executable(unit_tests
  annotator_test.cc
  collect_test.cc
  event_clock_test.cc
  fuzz_test.cc
  interning_test.cc
  ledger_test.cc
  limits_test.cc
  log_test.cc
  monitor_test.cc
  out_of_memory_test.cc
  packed_events_test.cc
  ring_test.cc
  settings_test.cc
  sites_test.cc
  text_test.cc
  trace_test.cc
  vendor_abi_test.cc
  watch_test.cc
  $<TARGET_OBJECTS:hip_abi_test>
  ${preload}/base/intern_table.cc
  ${preload}/base/system.cc
  ${preload}/hooks/gpu/array_size.cc
  ${preload}/stacks/stack_cache.cc)
target_include_directories(unit_tests SYSTEM PRIVATE ${CUDA13_ROOT}/include)
# Not every toolkit has NVML's header.
target_compile_options(unit_tests PRIVATE -idirafter${CUDA12_ROOT}/include)
target_link_libraries(unit_tests PRIVATE fuzz_targets vramtrace_analyzer GTest::gmock_main)
target_precompile_headers(unit_tests PRIVATE
  <absl/container/flat_hash_map.h> <fmt/format.h> <gmock/gmock.h> <filesystem> <variant>)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

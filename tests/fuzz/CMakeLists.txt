add_library(fuzz_targets STATIC checks.cc ring_target.cc seeds.cc trace_targets.cc)
target_include_directories(fuzz_targets PUBLIC .)
target_compile_definitions(fuzz_targets PUBLIC STORED_TRACES="${PROJECT_SOURCE_DIR}/tests/traces")
target_link_libraries(fuzz_targets PUBLIC vramtrace_analyzer)
compile_as_one(fuzz_targets)

# In every build, so that it is linted. Only Clang can link it.
add_library(libfuzzer_entry OBJECT libfuzzer_entry.cc)
target_link_libraries(libfuzzer_entry PUBLIC fuzz_targets)

if(VRAMTRACE_FUZZ)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE libfuzzer_entry -fsanitize=fuzzer)
  set_target_properties(fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

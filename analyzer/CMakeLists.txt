find_package(PkgConfig REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(libzstd REQUIRED IMPORTED_TARGET libzstd)
find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)

add_library(vramtrace_analyzer STATIC
  base/file.cc
  collect/child.cc
  collect/collector.cc
  collect/process_drain.cc
  collect/read_process.cc
  collect/ring_reader.cc
  collect/ring_records.cc
  symbols/annotator.cc
  symbols/debug_info.cc
  symbols/libraries.cc
  symbols/names.cc
  symbols/symbolizer.cc
  symbols/user_code.cc)
foreach(folder replay system trace views)
  add_subdirectory(${folder})
endforeach()
target_include_directories(vramtrace_analyzer PUBLIC .)
target_link_libraries(vramtrace_analyzer PUBLIC
  vramtrace_protocol Threads::Threads ${CMAKE_DL_LIBS} PkgConfig::libdw PkgConfig::libzstd
  absl::flat_hash_map absl::flat_hash_set absl::hash absl::strings
  fmt::fmt nlohmann_json::nlohmann_json spdlog::spdlog)

if(VRAMTRACE_SANITIZE)
  # GCC warns that ThreadSanitizer does not model fences; ours only orders a second process's reads.
  target_compile_options(vramtrace_analyzer PUBLIC
    -fsanitize=${VRAMTRACE_SANITIZE} -fno-sanitize-recover=all $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  target_compile_definitions(vramtrace_analyzer PUBLIC _GLIBCXX_ASSERTIONS)
  target_link_options(vramtrace_analyzer PUBLIC -fsanitize=${VRAMTRACE_SANITIZE})
endif()

add_executable(vramtrace
  cli/collect_command.cc
  cli/main.cc
  cli/run_command.cc
  cli/view_command.cc)
target_link_libraries(vramtrace PRIVATE vramtrace_analyzer CLI11::CLI11)
target_compile_definitions(vramtrace PRIVATE VRAMTRACE_VERSION="${PROJECT_VERSION}")
set_target_properties(vramtrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(vramtrace vramtrace_shim)

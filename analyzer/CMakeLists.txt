if(MACOS_SOURCES)
  include(${PROJECT_SOURCE_DIR}/cmake/macos/libraries.cmake)
else()
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(libzstd REQUIRED IMPORTED_TARGET libzstd)
  find_package(absl REQUIRED)
  find_package(CLI11 REQUIRED)
  find_package(fmt REQUIRED)
  find_package(nlohmann_json REQUIRED)
  find_package(spdlog REQUIRED)
endif()

add_library(vramtrace_analyzer STATIC base/coprocess.cc base/file.cc)

function(add_analyzer_group name)
  target_sources(vramtrace_analyzer PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} TARGET_DIRECTORY vramtrace_analyzer PROPERTIES UNITY_GROUP ${name})
endfunction()
compile_in_groups(vramtrace_analyzer)

foreach(folder client collect export launch replay report run symbols system top trace views)
  add_subdirectory(${folder})
endforeach()
target_include_directories(vramtrace_analyzer PUBLIC .)
target_link_libraries(vramtrace_analyzer PUBLIC
  host Threads::Threads ${CMAKE_DL_LIBS} PkgConfig::libzstd
  absl::flat_hash_map absl::flat_hash_set absl::hash absl::strings
  fmt::fmt nlohmann_json::nlohmann_json spdlog::spdlog)

# Parsing the libraries' headers, and describing their types, would be most of the build's time.
# scripts/lint reads the sources without these.
target_precompile_headers(vramtrace_analyzer PRIVATE
  <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h> <fmt/format.h> <fmt/ranges.h>
  <nlohmann/json.hpp> <algorithm> <chrono> <filesystem> <fstream> <set> <thread> <variant>)
target_compile_options(vramtrace_analyzer PUBLIC $<$<CONFIG:RelWithDebInfo>:-g1>)

if(APPLE)
  set(os darwin)
else()
  set(os linux)
endif()
target_sources(vramtrace_analyzer PRIVATE base/os_${os}.cc launch/signals_${os}.cc)

if(VRAMTRACE_SANITIZE)
  # GCC warns that ThreadSanitizer does not model fences; ours only orders a second process's reads.
  target_compile_options(vramtrace_analyzer PUBLIC
    -fsanitize=${VRAMTRACE_SANITIZE} -fno-sanitize-recover=all $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  target_compile_definitions(vramtrace_analyzer PUBLIC _GLIBCXX_ASSERTIONS)
  target_link_options(vramtrace_analyzer PUBLIC -fsanitize=${VRAMTRACE_SANITIZE})
endif()

add_subdirectory(cli)

# The vramtrace command: the launcher, the collector and every view.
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

# What every folder is compiled and linked with, and the tests too.
add_library(analyzer_options INTERFACE)
target_link_libraries(analyzer_options INTERFACE
  host Threads::Threads ${CMAKE_DL_LIBS} PkgConfig::libzstd
  absl::flat_hash_map absl::flat_hash_set absl::hash absl::strings
  fmt::fmt nlohmann_json::nlohmann_json spdlog::spdlog)
# Describing the libraries' types in full would take much of the build's time.
target_compile_options(analyzer_options INTERFACE $<$<CONFIG:RelWithDebInfo>:-g1>)
if(VRAMTRACE_SANITIZE)
  # GCC warns that ThreadSanitizer does not model fences; ours only orders a second process's reads.
  target_compile_options(analyzer_options INTERFACE
    -fsanitize=${VRAMTRACE_SANITIZE} -fno-sanitize-recover=all $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  target_compile_definitions(analyzer_options INTERFACE _GLIBCXX_ASSERTIONS)
  target_link_options(analyzer_options INTERFACE -fsanitize=${VRAMTRACE_SANITIZE})
endif()
if(VRAMTRACE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
add_compile_definitions(VRAMTRACE_VERSION="${PROJECT_VERSION}")

# All the folders, for the tests.
add_library(vramtrace_analyzer INTERFACE)

# Makes the current folder the layer analyzer_FOLDER, of all its sources. It can include the folders
# in LINKS, and those that they link. Sources that end in _linux or _darwin are for that system
# alone, as those in LINUX_ONLY are for Linux.
function(add_analyzer_layer)
  cmake_parse_arguments(PARSE_ARGV 0 layer "" "" "LINKS;LINUX_ONLY")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  set(target analyzer_${folder})
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
  if(APPLE)
    list(FILTER sources EXCLUDE REGEX "_linux[.]cc$")
    list(REMOVE_ITEM sources ${layer_LINUX_ONLY} "")
  else()
    list(FILTER sources EXCLUDE REGEX "_darwin[.]cc$")
  endif()
  list(TRANSFORM layer_LINKS PREPEND analyzer_)
  add_layer(${target} STATIC SOURCES ${sources} LINKS analyzer_options ${layer_LINKS})
  compile_as_one(${target})
  target_link_libraries(vramtrace_analyzer INTERFACE ${target})

  # Parsing the libraries' headers would be most of the build's time.
  if(folder STREQUAL base)
    target_precompile_headers(${target} PRIVATE
      <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h> <fmt/format.h> <fmt/ranges.h>
      <nlohmann/json.hpp> <algorithm> <chrono> <filesystem> <fstream> <set> <thread> <variant>)
  else()
    target_precompile_headers(${target} REUSE_FROM analyzer_base)
  endif()
endfunction()

# In the order in which data flows. A folder can link only those before it.
foreach(folder base trace symbols system run replay analysis format log collect
               command views report export top client launch info cli)
  add_subdirectory(${folder})
endforeach()

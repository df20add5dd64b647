# What tests/e2e/test_aarch64.py and test_macos.py run and read, from each of the three builds.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
set(CMAKE_SKIP_BUILD_RPATH ON)

if(CMAKE_CROSSCOMPILING AND NOT APPLE)
  include(aarch64.cmake)
endif()

# Stops with one message that lists every missing dependency, and the command that installs them.

# A header, and its package in Debian, Fedora and Homebrew.
set(needs "")
if(NOT APPLE)
  list(APPEND needs "libunwind-common.h libunwind-dev libunwind-devel -")
endif()
if(VRAMTRACE_ANALYZER)
  list(APPEND needs
    "absl/hash/hash.h libabsl-dev abseil-cpp-devel abseil"
    "CLI/CLI.hpp libcli11-dev cli11-devel cli11"
    "fmt/format.h libfmt-dev fmt-devel fmt"
    "nlohmann/json.hpp nlohmann-json3-dev json-devel nlohmann-json"
    "spdlog/spdlog.h libspdlog-dev spdlog-devel spdlog"
    "zstd.h libzstd-dev libzstd-devel zstd")
  if(NOT APPLE)
    list(APPEND needs "elfutils/libdw.h libdw-dev elfutils-devel -" "zlib.h zlib1g-dev zlib-devel -")
  endif()
endif()

set(missing "")
foreach(need IN LISTS needs)
  string(REGEX MATCH "^[^ ]+" header "${need}")
  unset(found)
  find_path(found ${header} PATHS ENV CPATH ENV CPLUS_INCLUDE_PATH
    PATH_SUFFIXES ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu NO_CACHE)
  if(NOT found)
    list(APPEND missing "${need}")
  endif()
endforeach()
find_program(any_compiler NAMES c++ g++ clang++ NO_CACHE)
if(NOT any_compiler AND NOT CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  list(APPEND missing "- g++ gcc-c++ llvm")
endif()
find_program(any_pkg_config NAMES pkg-config pkgconf NO_CACHE)
if(VRAMTRACE_ANALYZER AND NOT any_pkg_config)
  list(APPEND missing "- pkg-config pkgconf-pkg-config pkgconf")
endif()
if(NOT missing)
  return()
endif()

foreach(need IN LISTS missing)
  string(REPLACE " " ";" need "${need}")
  list(POP_FRONT need header debian fedora homebrew)
  string(APPEND for_debian " ${debian}")
  string(APPEND for_fedora " ${fedora}")
  string(APPEND for_homebrew " ${homebrew}")
endforeach()
if(APPLE)
  message(FATAL_ERROR "To build vramtrace, first run:\n  brew install${for_homebrew}")
endif()
message(FATAL_ERROR "To build vramtrace, first run one of these:\n"
  "  sudo apt-get install${for_debian}\n"
  "  sudo dnf install${for_fedora}\n"
  "If they are installed in other places, add those to CMAKE_PREFIX_PATH. "
  "Without root, put micromamba, mamba or conda on PATH, and set VRAMTRACE_PORTABLE=ON in the "
  "environment: the build then takes its compiler and libraries from conda-forge.")

# What the tests of the ports run and read, from the aarch64, macOS and native builds.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
set(CMAKE_SKIP_BUILD_RPATH ON)

if(APPLE)
  add_library(mac_object OBJECT mac_program.cc)
  target_compile_options(mac_object PRIVATE -g -gdwarf-4 -fno-exceptions)
  # Like Apple's linker and unlike zig's, LLVM's says where each function starts.
  find_program(LLD lld REQUIRED)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/mac_program)
  file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_custom_command(OUTPUT ${program}
    COMMAND ${LLD} -flavor darwin -arch arm64 -platform_version macos 13.0 13.0
            -undefined dynamic_lookup $<TARGET_OBJECTS:mac_object> -o ${program}
    DEPENDS mac_object $<TARGET_OBJECTS:mac_object>)
  add_custom_target(cross_tests DEPENDS vramtrace ${program})
elseif(CMAKE_CROSSCOMPILING)
  include(aarch64.cmake)
else()
  # The parts of the macOS port that need nothing of macOS, built to run here.
  set(analyzer ${PROJECT_SOURCE_DIR}/analyzer)
  add_executable(mac_tool
    mac_tool.cc ${analyzer}/launch/injection_darwin.cc ${analyzer}/launch/signals_darwin.cc)
  target_link_libraries(mac_tool PRIVATE vramtrace_analyzer)
  target_compile_options(mac_tool PRIVATE -O0 -g0)
endif()

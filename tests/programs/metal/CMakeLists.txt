# A stand-in for Metal on GNU's Objective-C runtime, and the programs that use it. Clang compiles
# them, for its blocks.
find_program(CMAKE_OBJCXX_COMPILER clang++ REQUIRED)
enable_language(OBJCXX)

set(CMAKE_OBJCXX_STANDARD 20)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)

# The Objective-C runtime's headers are among GCC's private ones, which Clang must not see otherwise.
execute_process(COMMAND gcc -print-file-name=include/objc
  OUTPUT_VARIABLE headers OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
file(CREATE_LINK ${headers} ${CMAKE_CURRENT_BINARY_DIR}/objc SYMBOLIC)
include_directories(SYSTEM ${CMAKE_CURRENT_BINARY_DIR})

# Methods take what Apple's take, whether they need it or not.
add_library(metal_stand_in SHARED device.mm foundation.mm heap.mm resources.mm wrappers.mm)
set_target_properties(metal_stand_in PROPERTIES OUTPUT_NAME Metal LINKER_LANGUAGE CXX)
target_compile_options(metal_stand_in PUBLIC -fobjc-runtime=gcc -fblocks PRIVATE -g0 -Wno-unused-parameter)
target_link_libraries(metal_stand_in PUBLIC objc BlocksRuntime)

add_custom_target(metal_programs)
foreach(name metal_basics metal_calls metal_devices metal_threads)
  add_executable(${name} ${name}.mm)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  # The optimizer would merge the last calls of several functions into one that has no line.
  target_compile_options(${name} PRIVATE -g -O0)
  target_include_directories(${name} PRIVATE ..)
  target_link_libraries(${name} PRIVATE metal_stand_in ${CMAKE_DL_LIBS} Threads::Threads)
  add_dependencies(metal_programs ${name})
endforeach()

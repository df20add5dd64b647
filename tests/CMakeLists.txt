set(CUDA12_ROOT "" CACHE PATH "CUDA 12's headers and runtime")
set(CUDA13_ROOT "" CACHE PATH "A CUDA 13 toolkit with nvcc")
set(VRAMTRACE_TORCH_ENVS "" CACHE STRING "Virtual environments with the cuBLAS of PyTorch's wheels")

if(NOT CUDA12_ROOT OR (VRAMTRACE_TESTS AND NOT CUDA13_ROOT))
  message(FATAL_ERROR "Set CUDA12_ROOT and CUDA13_ROOT, or let scripts/test do it.")
endif()

if(VRAMTRACE_TESTS)
  find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h REQUIRED)
  find_library(HIP_LIBRARY amdhip64 REQUIRED)
  add_library(hip_headers INTERFACE)
  target_include_directories(hip_headers SYSTEM INTERFACE ${HIP_INCLUDE_DIR})
  target_compile_definitions(hip_headers INTERFACE __HIP_PLATFORM_AMD__)
endif()

add_subdirectory(simgpu)
if(VRAMTRACE_TESTS)
  add_subdirectory(programs)
  add_subdirectory(unit)

  foreach(tool dump_ledger dump_walks)
    add_executable(${tool} tools/${tool}.cc)
    target_link_libraries(${tool} PRIVATE vramtrace_analyzer)
    set_target_properties(${tool} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
  endforeach()

  # Every test build has it, so that it is linted.
  set(reports ${PROJECT_BINARY_DIR}/sanitizer-reports)
  add_library(sanitizer_options OBJECT tools/sanitizer_options.cc)
  target_compile_definitions(sanitizer_options PRIVATE LOG_PATH="${reports}/report")
  if(VRAMTRACE_SANITIZE)
    file(MAKE_DIRECTORY ${reports})
    target_link_libraries(vramtrace PRIVATE sanitizer_options)
    # With GCC's shared runtimes, UBSan ignores log_path in a program that also has ASan.
    target_link_options(vramtrace PRIVATE $<$<CXX_COMPILER_ID:GNU>:-static-libasan -static-libubsan>)
  endif()
endif()

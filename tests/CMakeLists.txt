set(CUDA12_ROOT "" CACHE PATH "CUDA 12's headers and runtime")
set(CUDA13_ROOT "" CACHE PATH "A CUDA 13 toolkit with nvcc")
set(VRAMTRACE_TORCH_ENVS "" CACHE STRING "Virtual environments with PyTorch's CUDA wheel")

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

# The simulated GPU: stand-ins for the vendors' libraries, under their sonames. See docs/testing.md.
include(stubs.cmake)

set(SIMGPU_DIR ${PROJECT_BINARY_DIR}/simgpu)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${SIMGPU_DIR})
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${SIMGPU_DIR})
# Like the vendors' libraries, these have no line information.
add_compile_options(-g0)
configure_file(with-simgpu ${SIMGPU_DIR}/with-simgpu COPYONLY)

add_custom_target(simgpu)

# They get preloaded, so they bring no libstdc++. And an interposer sees no call from inside them.
function(simgpu_library target soname)
  add_library(${target} SHARED ${ARGN})
  add_dependencies(simgpu ${target})
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${soname})
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE
    -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL,-Bsymbolic,-z,defs,-s)
endfunction()

add_library(simgpu_memory OBJECT device_memory.cc)
set_target_properties(simgpu_memory PROPERTIES CXX_VISIBILITY_PRESET hidden)

simgpu_driver_functions(names ${CUDA12_ROOT}/include/cuda.h)
simgpu_write_stubs(driver_stubs.c "${names}"
  "^cu(Launch|Func|Logs|ModuleUnload|CtxSynchronize|StreamSynchronize|DevicePrimaryCtxRelease)")
simgpu_library(simgpu_driver libcuda.so.1 cuda_driver.cc driver_stubs.c $<TARGET_OBJECTS:simgpu_memory>)
target_include_directories(simgpu_driver SYSTEM PUBLIC ${CUDA12_ROOT}/include)

simgpu_library(simgpu_nvml libnvidia-ml.so.1 nvml.cc $<TARGET_OBJECTS:simgpu_memory>)

# One runtime for each major version, built against that version's headers.
foreach(major 12 13)
  set(root ${CUDA${major}_ROOT})
  if(NOT root)
    continue()
  endif()
  simgpu_exports(names ${root}/lib64/libcudart.so.${major} "_*cuda")
  simgpu_write_stubs(runtime${major}_stubs.c "${names}"
    "^__cuda|Launch(Cooperative)?Kernel|Synchronize$|Query$|Destroy$|EventRecord|StreamWait|SetAttribute|ExchangeStreamCaptureMode|Profiler")
  set(sources runtime_devices.cc runtime_execution.cc runtime_memory.cc runtime${major}_stubs.c)
  simgpu_library(simgpu_runtime${major} libcudart.so.${major} ${sources})
  target_link_options(simgpu_runtime${major} PRIVATE LINKER:--default-symver)
  target_include_directories(simgpu_runtime${major} SYSTEM PUBLIC ${root}/include)

  add_library(simgpu_static_runtime${major} STATIC ${sources})
  target_include_directories(simgpu_static_runtime${major} SYSTEM PUBLIC ${root}/include)
  target_link_libraries(simgpu_static_runtime${major} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

# cuBLAS is needed only under PyTorch, whose wheel brings the list of its functions.
foreach(environment IN LISTS VRAMTRACE_TORCH_ENVS)
  file(GLOB libraries ${environment}/lib/python3.*/site-packages/nvidia/*/lib/libcublas*.so.*)
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME soname)
    if(TARGET simgpu_${soname})
      continue()
    endif()
    simgpu_exports(names ${library} cublas)
    simgpu_write_stubs(${soname}_stubs.c "${names}" ".")
    simgpu_library(simgpu_${soname} ${soname} cublas.cc ${soname}_stubs.c)
    target_link_options(simgpu_${soname} PRIVATE LINKER:--default-symver)
  endforeach()
endforeach()

if(TARGET hip_headers)
  simgpu_library(simgpu_hip libamdhip64.so.5 hip.cc $<TARGET_OBJECTS:simgpu_memory>)
  target_link_libraries(simgpu_hip PUBLIC hip_headers)
endif()
